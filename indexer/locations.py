"""Where things live on this machine, and how paths relate."""

import math
import os
from collections.abc import Container, Iterable, Iterator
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


def is_within(path: str, folders: Container[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def spellings(path: StrPath) -> list[str]:
    """The names under which a path may be stored, the most literal first.

    A crawl keeps the names of the links that it follows, and a Mac writes accents decomposed.
    """
    import unicodedata

    absolute = os.path.abspath(os.path.expanduser(path))
    found = [absolute]
    for folder in reversed(list(lineage(absolute))):
        below = os.path.relpath(absolute, folder)
        found.append(os.path.normpath(os.path.join(os.path.realpath(folder), below)))
    found += [unicodedata.normalize(form, name) for name in found for form in ("NFC", "NFD")]
    return list(dict.fromkeys(found))


def first_reachable(paths: Iterable[str]) -> str | None:
    """Of the files that hold one picture."""
    return next(filter(os.path.isfile, paths), None)


def _cpu_quota(cgroup: Path) -> float:
    """The cores that a container may keep busy, by either version of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():
            return int(quota) / int(period)
    return math.inf


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _cpu_quota(cgroup)))
