"""Messages and progress bars, on standard error."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

log = logging.getLogger("lookalike")
# Remarks on one query's results, which would drown a run of many queries.
advice = log.getChild("advice")

# Gets the title of a step, and how many of how many photos it has done.
Listener = Callable[[str, int, int], object]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_progress(listener: Listener) -> Iterator[None]:
    """Sends this thread's progress to the listener, in place of a bar."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def without_advice() -> Iterator[None]:
    was_disabled, advice.disabled = advice.disabled, True
    try:
        yield
    finally:
        advice.disabled = was_disabled


def _reporter(listener: Listener, title: str, total: int) -> Callable[[int], None]:
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        listener(title, done, total)

    return advance


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], object]]:
    """Yields a function that advances the bar. It shows on a terminal, while the logger reports at INFO."""
    listener = _listener.get()
    if listener and total:
        yield _reporter(listener, title, total)
        return
    if not (total and log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from tqdm import tqdm

    # A terminal that reports no size, as in some containers, would get no bar.
    columns, rows = shutil.get_terminal_size()
    options: dict[str, Any] = {"ncols": columns - 1, "nrows": rows, "delay": 0.3, "leave": False, "smoothing": 0.05}
    with tqdm(desc=title, total=total, unit=" photos", **options) as bar:
        yield bar.update
