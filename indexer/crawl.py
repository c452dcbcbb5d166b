"""Finds the image files under some folders, and says which parts could not be seen."""

import os
import stat
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatch

from indexer.decode import formats
from indexer.errors import reason_of
from indexer.locations import lineage

# Recycle bins, and the thumbnails and snapshots of NAS boxes. Hidden names are skipped besides.
_SKIPPED_FOLDERS = frozenset(
    {
        *("$recycle.bin", "recycler", "recycled", "#recycle", "@recycle", "network trash folder", "lost+found"),
        *("@eadir", "@__thumb", "@transcode", "#snapshot", "@recently-snapshot", "@sharesnap", "__macosx"),
        "system volume information",
    }
)


@dataclass
class Survey:
    stamps: dict[str, str] = field(default_factory=dict)
    # Paths whose content is unknown, with the reason. Nothing under them may be forgotten.
    unseen: dict[str, str] = field(default_factory=dict)
    # Of those, the ones that are gone from a folder still in use: if such a path was a file, it has been deleted.
    missing: set[str] = field(default_factory=set)
    mounts: set[str] = field(default_factory=set)

    def saw(self, path: str) -> bool:
        return path in self.missing or not any(folder in self.unseen for folder in lineage(path))


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever the file may have. The change time catches editors that restore the modification time."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def has_entries(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False


def _is_skipped(name: str) -> bool:
    return name[0] == "." or name.lower() in _SKIPPED_FOLDERS


def _is_image(name: str, path: str) -> bool:
    suffix = formats.suffix_of(name)
    return suffix in formats.IMAGE_SUFFIXES or (
        suffix not in formats.IGNORED_SUFFIXES and formats.starts_like_image(path)
    )


class Crawler:
    def __init__(
        self,
        roots: Mapping[str, Sequence[str]] | None = None,
        mounts: Set[str] = frozenset(),
        avoid: Iterable[str] = (),
    ) -> None:
        """`roots` maps each known folder to its exclude patterns; `mounts` held another drive at the last crawl."""
        self._roots = roots or {}
        self._mounts = mounts
        self._visited = set(avoid)
        self._folder_links: deque[str] = deque()
        self._file_links: list[str] = []
        self._survey = Survey()

    def crawl(self, tops: Iterable[str]) -> Survey:
        """`tops` are canonical paths of folders or files."""
        survey = self._survey
        for top in sorted(tops, reverse=True):
            if os.path.isfile(top):
                survey.stamps[top] = stamp_of(os.stat(top))
            else:
                self._walk(top, top)
        # Links come last, so that a file is known by its real path where it has one.
        while self._folder_links:
            link = self._folder_links.popleft()
            target = os.path.realpath(link)
            if target not in lineage(link) and not self._belongs_to_a_root(target):
                self._walk(link, target)
        targets: set[str] = set()
        for link in self._file_links:
            target = os.path.realpath(link)
            if target in targets or target in survey.stamps:
                survey.stamps.pop(link, None)
            targets.add(target)
        for mount in self._mounts:
            if not has_entries(mount):
                survey.unseen.setdefault(mount, "nothing is mounted there")
        return survey

    def _record_unseen(self, path: str, error: OSError) -> None:
        self._survey.unseen[path] = reason_of(error)
        if isinstance(error, FileNotFoundError) and has_entries(os.path.dirname(os.path.realpath(path))):
            self._survey.missing.add(path)

    def _belongs_to_a_root(self, path: str) -> bool:
        for folder in lineage(path):
            if folder in self._roots:
                return True
            if (name := os.path.basename(folder)) and _is_skipped(name):
                break
        return False

    def _walk(self, top: str, real_top: str) -> None:
        stack: list[tuple[str, str, int | None]] = [(top, real_top, None)]
        while stack:
            folder, real, parent_device = stack.pop()
            if real in self._visited:
                continue
            self._visited.add(real)
            try:
                device = os.stat(folder).st_dev
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self._record_unseen(folder, error)
                continue
            if not entries and folder == top:
                self._survey.unseen[folder] = "the folder is empty"
            if parent_device not in (None, device):
                self._survey.mounts.add(folder)
            for entry in reversed(self._read_folder(folder, entries)):
                stack.append((entry.path, os.path.join(real, entry.name), device))

    def _read_folder(self, folder: str, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        """Records the folder's images and returns its subfolders."""
        rules = [(root, pattern.rstrip("/")) for root in lineage(folder) for pattern in self._roots.get(root, ())]
        subfolders, stamps, raws = [], {}, []
        for entry in entries:
            name, path = entry.name, entry.path
            if _is_skipped(name) or (rules and _is_excluded(entry, rules)):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                self._record_unseen(path, error)
                continue
            if stat.S_ISREG(status.st_mode) and _is_image(name, path):
                stamps[path] = stamp_of(status)
                if entry.is_symlink():
                    self._file_links.append(path)
                if formats.suffix_of(name) in formats.RAW_SUFFIXES:
                    raws.append(path)
            elif stat.S_ISDIR(status.st_mode):
                if entry.is_symlink():
                    self._folder_links.append(path)
                else:
                    subfolders.append(entry)
        if raws:
            _drop_raw_twins(stamps, raws)
        self._survey.stamps.update(stamps)
        return subfolders


def _is_excluded(entry: os.DirEntry[str], rules: list[tuple[str, str]]) -> bool:
    return any(
        spelling == pattern or fnmatch(spelling, pattern)
        for root, pattern in rules
        for spelling in (entry.name, entry.path[len(root) :].lstrip(os.sep), entry.path)
    )


def _drop_raw_twins(stamps: dict[str, str], raws: list[str]) -> None:
    developed = {
        os.path.splitext(path)[0]
        for path, stamp in stamps.items()
        if formats.suffix_of(path) in formats.TWIN_SUFFIXES and size_in(stamp)
    }
    for path in raws:
        if os.path.splitext(path)[0] in developed:
            del stamps[path]
