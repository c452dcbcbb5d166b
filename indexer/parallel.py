"""Spreads numpy work over the cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from indexer.locations import usable_cores

T = TypeVar("T")
R = TypeVar("R")


class _SingleThreadedBlas:
    """BLAS has one limit for the whole process, so the first task to start sets it and the last to end lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = 0
        self._limit = ExitStack()
        # threadpoolctl lets only the thread that set a limit lift it.
        self._owner = ThreadPoolExecutor(1)

    @contextmanager
    def held(self, libraries: ThreadpoolController) -> Iterator[None]:
        with self._lock:
            if not self._tasks:
                self._owner.submit(lambda: self._limit.enter_context(libraries.limit(limits=1))).result()
            self._tasks += 1
        try:
            yield
        finally:
            with self._lock:
                self._tasks -= 1
                if not self._tasks:
                    self._owner.submit(self._limit.close).result()


_single_threaded_blas = _SingleThreadedBlas()


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """In order, with bounded look-ahead. One task a core beats BLAS's own threads on small matrices."""
    libraries = ThreadpoolController().select(user_api="blas")

    def task(item: T) -> R:
        with _single_threaded_blas.held(libraries):
            return function(item)

    workers = min(usable_cores(), 8)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
