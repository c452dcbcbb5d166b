"""Finds the image files under some folders, and says which parts could not be seen."""

import os
import stat
import sys
import unicodedata
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial

from indexer import clutter, stalls
from indexer.decode import formats
from indexer.errors import reason_of
from indexer.locations import lineage
from indexer.metadata.sidecars import possible_sidecars

_SIDECAR_SUFFIXES = (".xmp", ".json")


@dataclass
class Survey:
    # Of the image files.
    stamps: dict[str, str] = field(default_factory=dict)
    # Each RAW file that has a JPEG or HEIC of the same name beside it, with that file.
    raw_twins: dict[str, str] = field(default_factory=dict)
    # The stamps of the files that may say when and where a photo was taken.
    sidecars: dict[str, str] = field(default_factory=dict)
    videos: int = 0
    # Paths whose content is unknown, with the reason. Nothing under them may be forgotten.
    unseen: dict[str, str] = field(default_factory=dict)
    # Of those, the ones that are gone from a folder still in use: if such a path was a file, it has been deleted.
    missing: set[str] = field(default_factory=set)
    # Of those too, the roots, mount points and linked folders without any image, as when their drive is away.
    imageless: set[str] = field(default_factory=set)
    mounts: set[str] = field(default_factory=set)

    def saw(self, path: str) -> bool:
        return path in self.missing or not any(folder in self.unseen for folder in lineage(path))


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever the file may have. The change time catches editors that restore the modification time."""
    # On Windows that field is the time of creation in some versions of Python, and of change in others.
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns
    return f"{status.st_size}:{status.st_mtime_ns}:{changed}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def _is_in_use(folder: str) -> bool:
    try:
        return not all(map(clutter.is_clutter, os.listdir(folder)))
    except OSError:
        return False


def _is_image(suffix: str, path: str) -> bool:
    if suffix in formats.IMAGE_SUFFIXES:
        return True
    return suffix not in formats.IGNORED_SUFFIXES and formats.starts_like_image(path)


def holds_images(path: str) -> bool:
    """It stops at the first one."""
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not clutter.is_clutter(name)]
        files = [os.path.join(folder, name) for name in names if not clutter.is_clutter(name)]
        if any(os.path.isfile(file) and _is_image(formats.suffix_of(file), file) for file in files):
            return True
        if any(os.path.islink(os.path.join(folder, name)) for name in subfolders):
            return True
    return os.path.isfile(path)


def crawl(
    tops: Iterable[str],
    roots: Mapping[str, Sequence[str]] | None = None,
    mounts: Set[str] = frozenset(),
    avoid: Iterable[str] = (),
) -> Survey:
    """`tops` are canonical paths of folders or files.

    `roots` maps each known folder to its exclude patterns; `mounts` held another drive at the last crawl.
    """
    tops = list(tops)
    avoid = list(avoid)
    stalled: set[str] = set()
    while True:
        crawler = _Crawler(roots or {}, mounts, avoid, frozenset(stalled))
        try:
            return stalls.watched(partial(crawler.crawl, tops), crawler.position)
        except stalls.StalledError as error:
            stalled.add(error.path)


class _Crawler:
    def __init__(
        self, roots: Mapping[str, Sequence[str]], mounts: Set[str], avoid: Iterable[str], stalled: Set[str]
    ) -> None:
        self._roots = roots
        self._mounts = mounts
        self._stalled = stalled
        self._visited = set(avoid)
        self._folder_links: deque[str] = deque()
        self._file_links: list[str] = []
        # The folders at or under which an image was found, or something was excluded.
        self._inhabited: set[str] = set()
        self._current = ""
        self._survey = Survey()

    def position(self) -> tuple[str, int]:
        return self._current, 0

    def _approach(self, path: str) -> bool:
        """False for a path that has stalled before."""
        self._current = path
        if path in self._stalled:
            self._survey.unseen[path] = stalls.REASON
        return path not in self._stalled

    def crawl(self, tops: Sequence[str]) -> Survey:
        survey = self._survey
        folders = set(self._mounts)
        for top in filter(self._approach, sorted(tops, reverse=True)):
            if os.path.isfile(top):
                survey.stamps[top] = stamp_of(os.stat(top))
                for sidecar in filter(os.path.isfile, possible_sidecars(top)):
                    survey.sidecars[sidecar] = stamp_of(os.stat(sidecar))
            else:
                self._walk(top, top)
                folders.update(self._roots.keys() & {top})
        folders.update(self._walk_linked_folders())
        self._drop_repeated_files()
        for folder in folders - self._inhabited - survey.unseen.keys():
            survey.unseen[folder] = "nothing is mounted there" if folder in self._mounts else "it holds no images"
            survey.imageless.add(folder)
        return survey

    def _walk_linked_folders(self) -> list[str]:
        """Links come last, so that a file is known by its real path where it has one. Returns those followed."""
        followed = []
        while self._folder_links:
            link = self._folder_links.popleft()
            target = os.path.realpath(link)
            if target not in lineage(link) and target not in self._visited and not self._belongs_to_a_root(target):
                self._walk(link, target)
                followed.append(link)
        return followed

    def _drop_repeated_files(self) -> None:
        stamps = self._survey.stamps
        targets: set[str] = set()
        for link in self._file_links:
            target = os.path.realpath(link)
            if target in targets or target in stamps:
                stamps.pop(link, None)
            targets.add(target)
        twins = self._survey.raw_twins
        self._survey.raw_twins = {raw: twin for raw, twin in twins.items() if raw in stamps and twin in stamps}

    def _record_unseen(self, path: str, error: OSError) -> None:
        self._survey.unseen[path] = reason_of(error)
        if isinstance(error, FileNotFoundError) and _is_in_use(os.path.dirname(os.path.realpath(path))):
            self._survey.missing.add(path)

    def _belongs_to_a_root(self, path: str) -> bool:
        for folder in lineage(path):
            if folder in self._roots:
                return True
            name = os.path.basename(folder)
            if name and clutter.is_clutter(name):
                break
        return False

    def _walk(self, top: str, real_top: str) -> None:
        stack: list[tuple[str, str, int | None]] = [(top, real_top, None)]
        while stack:
            folder, real, parent_device = stack.pop()
            if real in self._visited or not self._approach(folder):
                continue
            self._visited.add(real)
            try:
                device = os.stat(folder).st_dev
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self._record_unseen(folder, error)
                continue
            if parent_device not in (None, device):
                self._survey.mounts.add(folder)
            for entry in reversed(self._read_folder(folder, self._wanted(folder, entries))):
                stack.append((entry.path, os.path.join(real, entry.name), device))

    def _wanted(self, folder: str, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        entries = [entry for entry in entries if not clutter.is_clutter(entry.name)]
        if clutter.holds_only_originals(folder):
            entries = [entry for entry in entries if clutter.is_originals_folder(entry.name)]
        rules = [
            (root, _composed(pattern).rstrip("/")) for root in lineage(folder) for pattern in self._roots.get(root, ())
        ]
        wanted = [entry for entry in entries if not _is_excluded(entry, rules)] if rules else entries
        if len(wanted) < len(entries):  # What the user excludes must leave the results, even if nothing else is left.
            self._inhabited.update(lineage(folder))
        return wanted

    def _read_folder(self, folder: str, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        """Records the folder's files and returns its subfolders."""
        survey = self._survey
        subfolders = []
        images = {}
        has_raws = False
        for entry in entries:
            path = entry.path
            if not self._approach(path):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                self._record_unseen(path, error)
                continue
            if stat.S_ISDIR(status.st_mode):
                if entry.is_symlink():
                    self._folder_links.append(path)
                else:
                    subfolders.append(entry)
            if not stat.S_ISREG(status.st_mode):
                continue
            suffix = formats.suffix_of(entry.name)
            if suffix in formats.VIDEO_SUFFIXES:
                survey.videos += 1
            elif suffix in _SIDECAR_SUFFIXES:
                survey.sidecars[path] = stamp_of(status)
            elif _is_image(suffix, path):
                images[path] = stamp_of(status)
                has_raws = has_raws or suffix in formats.RAW_SUFFIXES
                if entry.is_symlink():
                    self._file_links.append(path)
        if images:
            survey.stamps.update(images)
            self._inhabited.update(lineage(folder))
        if has_raws:
            survey.raw_twins.update(_raw_twins(images))
        return subfolders


def _composed(text: str) -> str:
    """A Mac writes an accented letter as two characters."""
    return unicodedata.normalize("NFC", text)


def _is_excluded(entry: os.DirEntry[str], rules: list[tuple[str, str]]) -> bool:
    for root, pattern in rules:
        below_root = entry.path[len(root) :].lstrip(os.sep)
        for spelling in map(_composed, (entry.name, below_root, entry.path)):
            if spelling == pattern or fnmatch(spelling, pattern):
                return True
    return False


def _raw_twins(stamps: dict[str, str]) -> dict[str, str]:
    developed = {
        os.path.splitext(path)[0]: path
        for path, stamp in stamps.items()
        if formats.suffix_of(path) in formats.TWIN_SUFFIXES and size_in(stamp)
    }
    raws = {path: os.path.splitext(path)[0] for path in stamps if formats.suffix_of(path) in formats.RAW_SUFFIXES}
    return {path: developed[stem] for path, stem in raws.items() if stem in developed}
