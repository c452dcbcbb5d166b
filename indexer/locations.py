"""Where things live on this machine, and how paths relate."""

import os
from collections.abc import Iterator
from pathlib import Path

StrPath = str | os.PathLike[str]


def default_collection() -> Path:
    if named := os.environ.get("LOOKALIKE_COLLECTION"):
        return Path(named)
    import platformdirs

    return platformdirs.user_data_path("lookalike", appauthor=False) / "collection"


def cache_folder() -> Path:
    if named := os.environ.get("LOOKALIKE_CACHE"):
        return Path(named).absolute()
    import platformdirs

    return platformdirs.user_cache_path("lookalike", appauthor=False)


def canonical(path: StrPath) -> str:
    """The one spelling of a path. A link to a file keeps its own name, as it does in a crawl."""
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(path)


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
