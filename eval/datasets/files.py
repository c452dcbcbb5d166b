"""How the readers find their files: at any depth, and in archives."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from eval.datasets.archives import is_archive, unpacked
from indexer.decode.formats import IMAGE_SUFFIXES
from indexer.errors import LookalikeError
from indexer.locations import canonical

# For a pattern: the suffix of any image.
IMAGE = f"(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})"
# An archive may hold archives, as caltech-101.zip does.
_ARCHIVE_DEPTH = 2


def _files_under(root: Path) -> Iterator[Path]:
    """Links to folders are followed, since data sets are often put together from them."""
    if root.is_file():
        yield root
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if os.path.realpath(folder) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(folder))
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def ends_in(path: os.PathLike[str], pattern: str) -> bool:
    """The pattern has a slash between folders on every system."""
    return bool(re.search(f"(?:^|/)(?:{pattern})$", os.fspath(path).replace(os.sep, "/"), re.IGNORECASE))


def _matching(root: Path, pattern: str, archive_depth: int) -> list[Path]:
    files = sorted(_files_under(root))
    found = [path for path in files if ends_in(path, pattern)]
    if found or not archive_depth:
        return found
    for archive in filter(is_archive, files):
        found += _matching(unpacked(archive), pattern, archive_depth - 1)
    return found


def find_any(root: Path, pattern: str) -> list[Path]:
    """Files whose path ends in the pattern; or else those in the archives there, which are unpacked in the cache."""
    if not root.exists():
        raise LookalikeError(f"there is no folder {root}")
    return _matching(root, pattern, _ARCHIVE_DEPTH)


def find(root: Path, pattern: str, expected: str) -> list[Path]:
    """Like `find_any`, but finding none is an error that names what was `expected`."""
    found = find_any(root, pattern)
    if not found:
        raise LookalikeError(f"{root} does not hold this benchmark: it should contain {expected}")
    return found


def images_in(folder: Path) -> list[str]:
    return [canonical(path) for path in find(folder, f"[^/]+{IMAGE}", "images")]


def by_stem(paths: list[Path]) -> dict[str, str]:
    return {path.stem: canonical(path) for path in paths}
