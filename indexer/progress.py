"""Messages and progress bars, on standard error."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger("lookalike")


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], object]]:
    """Yields a function that advances the bar. It shows on a terminal, while the logger reports at INFO."""
    if not (total and log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from tqdm import tqdm

    # A terminal that reports no size, as in some containers, would get no bar.
    columns, rows = shutil.get_terminal_size()
    options: dict[str, Any] = {"ncols": columns - 1, "nrows": rows, "delay": 0.3, "leave": False, "smoothing": 0.05}
    with tqdm(desc=title, total=total, unit=" photos", **options) as bar:
        yield bar.update
