"""Runs workers over files, and hands their outcomes over often enough that a crash loses little."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from indexer.features.feature import Feature
from indexer.features.jobs import Job, Outcome
from indexer.progress import progress_bar
from indexer.workers.extraction import extract

_SAVE_SECONDS = 0.5
_SAVE_FILES = 1000


class Hardware(NamedTuple):
    """Where features are computed."""

    device: str = "auto"
    # The address of a Ray cluster, to use in place of local workers.
    ray: str | None = None


def extract_and_save(
    features: Sequence[Feature],
    jobs: Sequence[Job],
    side: int,
    hardware: Hardware,
    save: Callable[[list[Outcome]], None],
) -> None:
    if not jobs:
        return
    batches = extract(features, jobs, side, hardware.device, hardware.ray)
    unsaved: list[Outcome] = []
    saved_at = time.monotonic()
    try:
        with closing(batches), progress_bar("Indexing", len(jobs)) as advance:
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
