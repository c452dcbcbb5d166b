"""Spreads numpy work over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from indexer.locations import usable_cores

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """In order, with bounded look-ahead. One task a core beats BLAS's own threads on small matrices."""
    workers = min(usable_cores(), 8)
    pending: deque[Future[R]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
