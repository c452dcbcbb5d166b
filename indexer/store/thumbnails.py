"""Thumbnails kept in the collection's folder, so that they come quickly and outlast an unplugged drive."""

import os
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

LIMIT_BYTES = 1 << 30
_FOLDER = "thumbnails"
# Making room for many at once keeps the listing of the folder rare.
_SHARE_KEPT = 0.9
_JPEG_END = b"\xff\xd9"


def _name(digest: bytes, side: int) -> str:
    """Without a suffix, so that no photo program takes the file for a photo."""
    return f"{digest.hex()}-{side}"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


class ThumbnailCache:
    """JPEGs by picture and size. A full disk or a read-only folder only means that nothing is kept."""

    def __init__(self, collection_folder: Path, smallest_side: int, limit_bytes: int = LIMIT_BYTES) -> None:
        self._folder = collection_folder / _FOLDER
        self._smallest_side = smallest_side
        self._limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._used_bytes: int | None = None

    def get(self, digest: bytes, side: int) -> bytes | None:
        path = self._folder / _name(digest, side)
        try:
            jpeg = path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return jpeg if jpeg.endswith(_JPEG_END) else None  # A power cut can leave half a file.

    def put(self, digest: bytes, side: int, jpeg: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            name = _name(digest, side)
            with tempfile.NamedTemporaryFile(dir=self._folder, prefix=f"{name}-", delete=False) as file:
                file.write(jpeg)
            os.replace(file.name, self._folder / name)
            self._count(len(jpeg))

    def _count(self, added_bytes: int) -> None:
        with self._lock:
            if self._used_bytes is None or self._used_bytes + added_bytes > self._limit_bytes:
                self._used_bytes = self._make_room()
            else:
                self._used_bytes += added_bytes

    def _make_room(self) -> int:
        """Large previews go first, then what has not been seen for longest. Returns the bytes that remain."""
        files = []
        for entry in _entries(self._folder):
            with suppress(OSError):
                is_small = entry.name.endswith(f"-{self._smallest_side}")
                files.append((is_small, entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        used_bytes = sum(size for _, _, size, _ in files)
        if used_bytes <= self._limit_bytes:
            return used_bytes
        for _, _, size, path in sorted(files):
            if used_bytes <= _SHARE_KEPT * self._limit_bytes:
                break
            Path(path).unlink(missing_ok=True)
            used_bytes -= size
        return used_bytes


def forget(collection_folder: Path, digests: Iterable[bytes]) -> None:
    """Deletes the thumbnails of pictures that the collection has forgotten."""
    forgotten = {digest.hex() for digest in digests}
    if not forgotten:
        return
    for entry in _entries(collection_folder / _FOLDER):
        if entry.name.partition("-")[0] in forgotten:
            Path(entry.path).unlink(missing_ok=True)
