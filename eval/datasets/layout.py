"""What the readers return, and how they find their files."""

import os
import re
import shutil
import tarfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from indexer.errors import LookalikeError
from indexer.locations import cache_folder, canonical
from indexer.progress import log

_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".zip")

# For each path, the signs of the classes that it has (1) or that are too hard to count (0).
Labelled = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Groups:
    """A retrieval benchmark: the photos of a group show the same thing."""

    groups: dict[str, int]
    queries: list[str]
    complete: bool


@dataclass(frozen=True)
class Split:
    """A classification benchmark."""

    train: Labelled
    test: Labelled
    complete: bool
    multi_label: bool = False
    # Test images whose labels only the benchmark's server knows.
    withheld: list[str] = field(default_factory=list)


def _unpack(archive: Path) -> Path:
    status = archive.stat()
    key = xxh3_64_hexdigest(os.fsencode(f"{archive}:{status.st_size}:{status.st_mtime_ns}"))
    if not (folder := cache_folder() / "eval" / f"unpacked-{key}").exists():
        log.info("Unpacking %s", archive)
        shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
        try:
            shutil.unpack_archive(archive, draft, **({} if archive.suffix == ".zip" else {"filter": "data"}))  # type: ignore[arg-type]
        except (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
            raise LookalikeError(f"cannot unpack {archive} ({error}): download it again") from error
        draft.replace(folder)
    return folder


def _matching(root: Path, pattern: str) -> list[Path]:
    wanted, found = re.compile(f"(?:^|/)(?:{pattern})$", re.IGNORECASE), []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(folder, name) for name in names if name[0] != "." and wanted.search(f"{folder}/{name}")]
    return sorted(found)


def find(root: Path, pattern: str, expected: str) -> list[Path]:
    """Files at any depth whose path ends in the pattern; else those in the archives there, unpacked in the cache."""
    if not root.exists():
        raise LookalikeError(f"there is no folder {root}")
    if found := _matching(root, pattern):
        return found
    archives = [
        path for path in ([root] if root.is_file() else sorted(root.iterdir())) if path.name.endswith(_ARCHIVES)
    ]
    if found := [path for archive in archives for path in _matching(_unpack(archive), pattern)]:
        return found
    raise LookalikeError(f"{root} does not hold this benchmark: it should contain {expected}")


def by_stem(paths: list[Path]) -> dict[str, str]:
    return {path.stem: canonical(path) for path in paths}
