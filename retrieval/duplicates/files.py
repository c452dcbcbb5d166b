"""The files of the candidates, as they are on disk right now."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from indexer.crawl import stamp_of
from indexer.decode.formats import VIDEO_SUFFIXES, suffix_of
from indexer.metadata.sidecars import sidecars_of
from indexer.store import catalog
from indexer.store.database import Transaction
from retrieval.pictures import Picture, picture_files
from retrieval.scope import Scope

# Edits and ratings, a Live Photo's video, a voice memo, and the annotations of data sets.
_COMPANION_SUFFIXES = VIDEO_SUFFIXES | {".xmp", ".aae", ".pp3", ".dop", ".on1", ".wav", ".json", ".xml", ".txt"}


@dataclass(frozen=True)
class File:
    picture: Picture
    status: os.stat_result
    is_link: bool
    # Files beside it that belong to it by their name.
    companions: tuple[str, ...]

    @property
    def path(self) -> str:
        return self.picture.path


@dataclass(frozen=True, eq=False)
class Candidate:
    """One picture, with at least one file that is there and has not changed since it was indexed."""

    id: int
    digest: bytes
    is_damaged: bool
    files: list[File]

    @property
    def pixels(self) -> int:
        return self.files[0].picture.width * self.files[0].picture.height

    @property
    def shorter_side(self) -> int:
        return min(self.files[0].picture.width, self.files[0].picture.height)


class _Listing:
    """The companions in one folder."""

    def __init__(self, folder: str) -> None:
        self._paths: set[str] = set()
        self._by_stem = defaultdict(list)
        for name in os.listdir(folder):
            if suffix_of(name) in _COMPANION_SUFFIXES:
                path = os.path.join(folder, name)
                self._paths.add(path)
                self._by_stem[os.path.splitext(name)[0].casefold()].append(path)

    def companions_of(self, path: str) -> tuple[str, ...]:
        if not self._paths:
            return ()
        name = os.path.basename(path).casefold()
        named = self._by_stem.get(name, []) + self._by_stem.get(os.path.splitext(name)[0], [])
        return tuple(sorted({*named, *sidecars_of(path, self._paths)}))


def find_candidates(connection: Transaction, ids: Iterable[int], scope: Scope) -> tuple[dict[int, Candidate], int]:
    """The candidates by id, and the number of files that were left out because they have changed or are away."""
    entries = picture_files(connection, ids)
    rows = catalog.picture_rows(connection, entries)
    indexed = catalog.files_at(connection, (entry.path for listed in entries.values() for entry in listed))
    listing_of = cache(_Listing)
    candidates = {}
    left_out = 0
    for picture, listed in entries.items():
        files = []
        for entry in listed:
            if entry.path not in scope:
                continue
            try:
                status = os.stat(entry.path)
                companions = listing_of(os.path.dirname(entry.path)).companions_of(entry.path)
            except OSError:
                left_out += 1
                continue
            if stamp_of(status) == indexed[entry.path].stamp:
                files.append(File(entry, status, os.path.islink(entry.path), companions))
            else:
                left_out += 1
        if files:
            candidates[picture] = Candidate(picture, rows[picture].digest, bool(rows[picture].damage), files)
    return candidates, left_out


class SeenFiles:
    """Knows a file again under another name. A link, a second mount or another letter case makes no copy."""

    def __init__(self) -> None:
        self._inodes: set[tuple[int, int, int]] = set()
        self._first_device: dict[tuple[str, str], int] = {}

    def add(self, picture: Picture, status: os.stat_result) -> bool:
        """Whether the file is new."""
        inode = (picture.id, status.st_dev, status.st_ino)
        is_known = inode in self._inodes
        self._inodes.add(inode)
        # A share that is mounted twice has two device numbers. But no copy has its original's change time.
        name_and_stamp = (os.path.basename(picture.path).casefold(), stamp_of(status))
        is_mounted_twice = self._first_device.setdefault(name_and_stamp, status.st_dev) != status.st_dev
        return not is_known and not is_mounted_twice


def without_other_names(files: Iterable[File]) -> list[File]:
    """Each file under the first of its names."""
    seen = SeenFiles()
    return [file for file in files if seen.add(file.picture, file.status)]
