"""Gives up on files that never answer, such as those on a network drive that has gone."""

import queue
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from indexer.progress import log

T = TypeVar("T")

WARN_SECONDS = 10.0
GIVE_UP_SECONDS = 60.0
REASON = "reading it does not finish"
# A slow drive is no stalled one: each megabyte of a file earns another second.
_BYTES_A_SECOND = 1e6


class StalledError(Exception):
    def __init__(self, path: str) -> None:
        super().__init__(REASON)
        self.path = path


class Watch:
    """Tells the user about a path that takes long, once, and knows when to give up on it."""

    def __init__(self) -> None:
        self._mentioned: set[str] = set()

    def has_stalled(self, path: str, seconds: float, size: int = 0) -> bool:
        if seconds > WARN_SECONDS and path not in self._mentioned:
            self._mentioned.add(path)
            log.warning("Waiting for %s, which is slow to read", path)
        return seconds > GIVE_UP_SECONDS + size / _BYTES_A_SECOND


def watched(work: Callable[[], T], current: Callable[[], tuple[str, int]]) -> T:
    """Does the work in a thread that can be left behind. `current` gives the path that it is at, and its size."""
    results: queue.SimpleQueue[tuple[T] | BaseException] = queue.SimpleQueue()

    def run() -> None:
        try:
            results.put((work(),))
        except BaseException as error:
            results.put(error)

    threading.Thread(target=run, daemon=True).start()
    watch = Watch()
    place = None
    since = time.monotonic()
    while True:
        try:
            result = results.get(timeout=0.25)
        except queue.Empty:
            if current() != place:
                place = current()
                since = time.monotonic()
            elif place and watch.has_stalled(place[0], time.monotonic() - since, place[1]):
                raise StalledError(place[0]) from None
            continue
        if isinstance(result, BaseException):
            raise result
        return result[0]
