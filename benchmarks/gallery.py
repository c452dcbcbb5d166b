"""The gallery's speed, on the 100,000-photo collection of `benchmarks.speed` and on 12-megapixel JPEGs.

python -m benchmarks.gallery --data DATA --camera JPEGS --work SCRATCH
"""

import http.client
import json
import shutil
import statistics
import subprocess
import sys
import threading
import urllib.request
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

from benchmarks.speed import large_collection
from benchmarks.table import main, row
from benchmarks.timing import LOOKALIKE, ratio, timed
from retrieval import Collection

_WINDOW: ViewportSize = {"width": 1400, "height": 900}
_FRAMES = 300
_PIXELS_A_FRAME = 40
# Enough to fill the window, and the rows that the wall loads ahead.
_PHOTOS_A_SCREEN = 49

_FRAME_TIMES = """async ([frames, step]) => {
  const times = [];
  let before = await new Promise(requestAnimationFrame);
  while (times.length < frames) {
    scrollBy(0, step);
    const now = await new Promise(requestAnimationFrame);
    times.push(now - before);
    before = now;
  }
  return times;
}"""
_TIME_TO_FILL_THE_SCREEN = """async () => {
  const isLoaded = (tile) => tile.querySelector("img").naturalWidth > 0;
  const isInWindow = (tile) => tile.getBoundingClientRect().top < innerHeight;
  const start = performance.now();
  document.querySelector("[data-tab=photos]").click();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 2));
    const tiles = [...document.querySelectorAll(".photo")].filter(isInWindow);
    if (tiles.length > 0 && tiles.every(isLoaded)) return (performance.now() - start) / 1000;
  }
}"""


class Server:
    """A running gallery, and a client that brings its token."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.address = address
        self.base = f"http://{parts.netloc}/"
        self.port = parts.port
        self.token = parse_qs(parts.query)["token"][0]
        self.headers = {"authorization": f"Bearer {self.token}"}

    def get(self, path: str) -> bytes:
        return self._answer(path)

    def upload(self, image: bytes) -> str:
        """Returns its id."""
        return json.loads(self._answer("api/uploads", image))["id"]

    def _answer(self, path: str, body: bytes | None = None) -> bytes:
        with urllib.request.urlopen(urllib.request.Request(self.base + path, body, self.headers)) as response:
            return response.read()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def status(self, connection: http.client.HTTPConnection, path: str) -> int:
        connection.request("GET", path, headers=self.headers)
        with connection.getresponse() as response:
            response.read()
            return response.status


@contextmanager
def serving(collection: Path, *options: str) -> Iterator[Server]:
    command = [str(LOOKALIKE), "serve", "--port", "0", "--collection", str(collection), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            address = next(word for line in process.stderr for word in line.split() if word.startswith("http://"))
            # A full pipe would stall the server.
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield Server(address)
        finally:
            process.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        yield browser


def _median_seconds(ask: Callable[[int], object]) -> float:
    return statistics.median(timed(partial(ask, picture)) for picture in range(1, 31))


def _median_over_http(server: Server) -> float:
    """On a new connection, since the server closes an idle one."""
    connection = server.connect()
    return _median_seconds(lambda picture: server.status(connection, f"/api/search?image={picture}"))


def _compare_searches(path: Path, count: int) -> None:
    with serving(path) as server, Collection(path) as collection:
        over_http = []
        in_python = []
        for _ in range(3):
            over_http.append(_median_over_http(server))
            in_python.append(_median_seconds(collection.search))
    row(f"Warm search in {count:,} photos: HTTP / Python", ratio(min(over_http), min(in_python)), "at most 1.2x")


def search(arguments: Namespace) -> None:
    for count in (1000, 100_000):
        _compare_searches(large_collection(arguments, count), count)


def scrolling(arguments: Namespace) -> None:
    """The synthetic pictures have no pixels, so one real thumbnail stands in for all."""
    with serving(large_collection(arguments, 100_000)) as server, chromium() as browser:
        thumbnail = arguments.work / "thumbnail.jpg"
        with Collection(arguments.work / "real") as real:
            real.thumbnail(1, 400).save(thumbnail)
        page = browser.new_page(viewport=_WINDOW)
        page.route("**/thumbnail*", lambda route: route.fulfill(path=thumbnail))
        opening = timed(lambda: (page.goto(server.address), page.wait_for_selector(".photo")))
        times = page.evaluate(_FRAME_TIMES, [_FRAMES, _PIXELS_A_FRAME])
    row("Seconds until 100,000 photos can be scrolled", opening)
    row("Frames a second while scrolling", 1000 / statistics.mean(times), "60")
    row("Frame time while scrolling, 95th percentile, ms", statistics.quantiles(times, n=20)[-1], "16.7")


def _seconds_to_fill_the_screen(page: Page, server: Server) -> float:
    page.goto(f"{server.address}&view=folders")
    page.wait_for_selector("main h1")
    return page.evaluate(_TIME_TO_FILL_THE_SCREEN)


def _three_sights(path: Path, browser: Browser) -> tuple[float, float, float]:
    """The first, the same after reloading, and the same with a new server and a new browser profile."""
    shutil.rmtree(path / "thumbnails", ignore_errors=True)
    with serving(path) as server, browser.new_page(viewport=_WINDOW) as page:
        first = _seconds_to_fill_the_screen(page, server)
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        reloaded = _seconds_to_fill_the_screen(page, server)
    with serving(path) as server, browser.new_page(viewport=_WINDOW) as page:
        return first, reloaded, _seconds_to_fill_the_screen(page, server)


def thumbnails(arguments: Namespace) -> None:
    path = arguments.work / "camera-screen"
    with Collection(path) as collection:
        collection.index(sorted(arguments.camera.iterdir())[:_PHOTOS_A_SCREEN], preset="fast")
    with chromium() as browser:
        rounds = [_three_sights(path, browser) for _ in range(3)]
    first, reloaded, restarted = (statistics.median(times) for times in zip(*rounds))
    row("A screen of 12 MP photos: the first time / after reloading", ratio(first, reloaded), "5x")
    row("The first time / after a restart, in another browser", ratio(first, restarted), "5x")


def errors_under_load(collection: Path, server: Server, folder: Path, pictures: int) -> tuple[int, int]:
    """Requests and failures of 20 clients while `index` runs."""
    routes = ("search?image={}", "photos/{}/thumbnail", "explain?image={}", "search?concept=cat", "browse", "info")

    def client(number: int) -> list[int]:
        connection = server.connect()
        statuses: list[int] = []
        while writer.poll() is None and len(statuses) < 2000:
            turn = number + len(statuses)
            statuses.append(server.status(connection, "/api/" + routes[turn % len(routes)].format(1 + turn % pictures)))
        return statuses

    command = [str(LOOKALIKE), "index", str(folder), "--collection", str(collection)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as writer, ThreadPoolExecutor(20) as pool:
        statuses = [status for found in pool.map(client, range(20)) for status in found]
    assert writer.returncode == 0
    return len(statuses), sum(status != 200 for status in statuses)


def load(arguments: Namespace) -> None:
    path = arguments.work / "loaded"
    shutil.rmtree(path, ignore_errors=True)
    with Collection(path) as collection, serving(path) as server:
        collection.index(sorted((arguments.data / "holidays").iterdir())[:100])
        requests, failures = errors_under_load(path, server, arguments.data / "ukbench", 90)
    row("Errors of 20 clients while `index` runs", f"{failures} of {requests}", "0")


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (search, scrolling, thumbnails, load)}, "data", "camera")
