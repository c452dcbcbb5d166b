"""The files of a derived index, and the manifest in SQLite that vouches for them."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from indexer.arrays import Array

IDS, VECTORS, PROJECTION = "ids.i64", "vectors.f16", "projection.bin"


class Seal(msgspec.Struct, frozen=True):
    """Covers the first `size` bytes. Anything after them is left over from an interrupted append."""

    size: int = 0
    checksum: int = 0
    modified: int = 0


class Manifest(msgspec.Struct):
    folder: str
    # The number of pictures when the projection was fitted.
    fitted: int
    width: int = 0
    rows: int = 0
    # Every feature up to this serial is in the index.
    serial: int = 0
    # This many of the first rows are in the clusters too.
    clustered: int = 0
    files: dict[str, Seal] = {}

    @property
    def clusters_file(self) -> str:
        return f"clusters-{self.clustered}.faiss"


def mapped_vectors(folder: Path, manifest: Manifest) -> Array:
    return np.memmap(folder / VECTORS, "<f2", "r", shape=(manifest.rows, manifest.width)).view(np.ndarray)


def append(path: Path, seal: Seal, pieces: Iterable[bytes]) -> Seal:
    """Bytes under an earlier seal never change, so readers that mapped them are safe."""
    size, checksum = seal.size, seal.checksum
    with path.open("ab") as file:
        file.truncate(size)
        for piece in pieces:
            size, checksum = size + file.write(piece), zlib.crc32(piece, checksum)
        file.flush()
        os.fsync(file.fileno())
    return Seal(size, checksum, path.stat().st_mtime_ns)


def seal_of(path: Path, size: int | None = None) -> Seal:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        status, checksum = os.fstat(file.fileno()), 0
        size = status.st_size if size is None else min(size, status.st_size)
        while block := file.read(min(1 << 20, size - file.tell())):
            checksum = zlib.crc32(block, checksum)
    return Seal(size, checksum, status.st_mtime_ns)


def looks_intact(folder: Path, manifest: Manifest) -> bool:
    """By size and time alone, which costs nothing."""
    try:
        statuses = [((folder / name).stat(), seal) for name, seal in manifest.files.items()]
    except OSError:
        return False
    return all((status.st_size, status.st_mtime_ns) == (seal.size, seal.modified) for status, seal in statuses)


def verify(folder: Path, manifest: Manifest) -> bool:
    """By checksum. Renews the seals of files that were only touched, copied or partly appended to."""
    for name, seal in manifest.files.items():
        try:
            if seal_of(folder / name, seal.size).checksum != seal.checksum:
                return False
        except OSError:
            return False
        manifest.files[name] = append(folder / name, seal, [])
    return True
