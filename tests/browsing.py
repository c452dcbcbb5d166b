"""What the browser tests share: a small library of photos, and a page at the size of a desktop or a phone."""

import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.photos import photo, shots
from tests.tagged import exif_with

ROOT = Path(__file__).parents[1]
HOSTILE = "<img src=x onerror=alert(1)>"
SCREENS = {
    "desktop": {"viewport": {"width": 1300, "height": 900}},
    "phone": {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True},
}

_OUT_OF_REACH = """() => {
  const root = document.querySelector("dialog[open]") ?? document;
  const controls = root.querySelectorAll("button, select, input, a[href]:not(p a)");
  return [...controls].filter((control) => control.checkVisibility()).flatMap((control) => {
    const { left, right, width, height } = (control.closest(".tick") ?? control).getBoundingClientRect();
    const isFine = left >= 0 && right <= screen.width + 0.5 && Math.min(width, height) >= 43.5;
    return isFine ? [] : [`${control.outerHTML.slice(0, 90)}: ${width} x ${height} at ${left}`];
  });
}"""
_FOLLOW_LINK = """(href) => {
  const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
  link.click();
  link.remove();
}"""

expect.set_options(timeout=20_000)


def write_library(samples, folder):
    """The dated samples, one with a place, a copy in another folder, a smaller copy, and undated shots."""
    shutil.copytree(samples, folder)
    (folder / "2017 Phone").mkdir()
    shutil.copy(folder / "rocket.jpg", folder / "2017 Phone" / "IMG_0042.jpg")
    photo("coins").reduce(2).save(folder / f"{HOSTILE}.jpg", quality=90)
    exif = exif_with(original="2008:10:22 16:28:39", position=(43.4672, 11.885))
    photo("hubble_deep_field").crop((0, 0, 500, 400)).resize((3000, 2400)).save(folder / "night sky.jpg", exif=exif)
    for name in ("chelsea", "coffee", "astronaut"):
        shots(name, folder / "shots", 4)
    return folder


@contextmanager
def opened(browser, server, screen, **options):
    """A page that has come in by the printed address. No script may fail, and nothing may leave the machine."""
    with browser.new_context(base_url=server.base, **SCREENS[screen], **options) as context:
        errors = []
        requests = []
        context.on("weberror", lambda failure: errors.append(failure.error))
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.goto(server.address)
        settle(page)
        yield page
        assert not errors
        assert all(url.removeprefix("blob:").startswith(("http://127.0.0.1:", "file:", "data:")) for url in requests)


def settle(page):
    expect(page.locator("main:not([aria-busy]) h1")).to_be_visible()


def visit(page, query):
    """By a link, which is far quicker than loading the page anew."""
    page.evaluate(_FOLLOW_LINK, f"./?{query}")
    settle(page)


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    page.get_by_role("searchbox").press("Enter")
    settle(page)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def drag_finger(page, start, end):
    touches = page.context.new_cdp_session(page)
    touches.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": start[0], "y": start[1]}]})
    for step in range(1, 7):
        x, y = (first + (last - first) * step / 6 for first, last in zip(start, end))
        touches.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x, "y": y}]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def controls_out_of_reach(page):
    """Those that stick out of the screen, or are smaller than a finger."""
    return page.evaluate(_OUT_OF_REACH)


def accessibility_faults(page):
    script = ROOT / "node_modules" / "axe-core" / "axe.min.js"
    if not script.exists():
        outcome = pytest.fail if os.environ.get("CI") else pytest.skip
        outcome("bin/lint-js installs the accessibility checker")
    if not page.evaluate("'axe' in window"):
        page.evaluate(script.read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((result) => result.violations)")
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in violations]


@contextmanager
def tls_proxy(port, folder):
    """Yields the address of a proxy that serves the gallery under a prefix and, like nginx, names no public host."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            headers["x-forwarded-proto"] = "https"
            upstream = HTTPConnection("127.0.0.1", port)
            upstream.request(self.command, self.path.removeprefix("/photos"), body, headers)
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = forward

    key = folder / "key.pem"
    certificate = folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}/photos/"
        finally:
            proxy.shutdown()
