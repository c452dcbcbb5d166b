"""The gallery's speed, on the 100,000-photo collection of `benchmarks.speed`.

python -m benchmarks.gallery --data DATA --work SCRATCH
"""

import http.client
import shutil
import statistics
import subprocess
import sys
import threading
import urllib.request
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import large_collection
from benchmarks.table import main, row
from benchmarks.timing import LOOKALIKE, ratio, timed
from retrieval import Collection

_FRAME_TIMES = """async (step) => {
  const frame = () => new Promise(requestAnimationFrame), times = [];
  for (let last = await frame(); times.length < 300; ) {
    scrollBy(0, step);
    times.push(-last + (last = await frame()));
  }
  return times;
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
        with urllib.request.urlopen(urllib.request.Request(self.base + path, headers=self.headers)) as response:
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


def search(arguments: Namespace) -> None:
    for count in (1000, 100_000):
        with serving(path := large_collection(arguments, count)) as server, Collection(path) as collection:
            connection, times = server.connect(), []
            for _ in range(3):
                for ask in (lambda at: server.status(connection, f"/api/search?image={at}"), collection.search):  # noqa: B023
                    times.append(statistics.median(timed(partial(ask, picture)) for picture in range(1, 101)))
            row(
                f"Warm search in {count:,} photos: HTTP / Python",
                ratio(min(times[::2]), min(times[1::2])),
                "at most 1.2x",
            )


def scrolling(arguments: Namespace) -> None:
    """The synthetic pictures have no pixels, so one real thumbnail stands in for all."""
    with serving(large_collection(arguments, 100_000)) as server, chromium() as browser:
        with Collection(arguments.work / "real") as real:
            real.thumbnail(1, 400).save(thumbnail := arguments.work / "thumbnail.jpg")
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.route("**/thumbnail*", lambda route: route.fulfill(path=thumbnail))
        row(
            "Seconds until 100,000 photos can be scrolled",
            timed(lambda: (page.goto(server.address), page.wait_for_selector(".photo"))),
        )
        times = sorted(page.evaluate(_FRAME_TIMES, 40))
        row(
            "Frame time while scrolling, median and 95th percentile, ms",
            f"{times[150]:.1f}, {times[285]:.1f}",
            "smooth",
        )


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
    shutil.rmtree(path := arguments.work / "loaded", ignore_errors=True)
    with Collection(path) as collection, serving(path) as server:
        collection.index(sorted((arguments.data / "holidays").iterdir())[:100])
        requests, failures = errors_under_load(path, server, arguments.data / "ukbench", 90)
    row("Errors of 20 clients while `index` runs", f"{failures} of {requests}", "0")


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (search, scrolling, load)}, "data")
