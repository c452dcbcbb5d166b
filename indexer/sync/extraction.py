"""Runs workers over files, and hands their outcomes over often enough that a crash loses little."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from indexer.progress import progress_bar
from indexer.workers.messages import Outcome, Task

_SAVE_SECONDS = 0.5
_SAVE_FILES = 1000


def extract(task: Task, paths: Sequence[str], save: Callable[[list[Outcome]], None], ray: str | None = None) -> None:
    if not paths:
        return
    if ray:
        from indexer.workers.ray_data import describe_on_ray

        batches = describe_on_ray(ray, task, paths)
    else:
        from indexer.workers.pool import describe_locally

        batches = describe_locally(task, paths)
    unsaved: list[Outcome] = []
    saved_at = time.monotonic()
    try:
        with closing(batches), progress_bar("Indexing", len(paths)) as advance:
            for outcomes in batches:
                unsaved += outcomes
                advance(len(outcomes))
                if unsaved and (time.monotonic() - saved_at > _SAVE_SECONDS or len(unsaved) >= _SAVE_FILES):
                    ready, unsaved = unsaved, []
                    save(ready)
                    saved_at = time.monotonic()
    finally:
        if unsaved:
            save(unsaved)
