"""The files of a derived index, and the manifest in SQLite that vouches for them."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from indexer.arrays import Array
from indexer.store.projection import Projection, unpack_projection

IDS = "ids.i64"
VECTORS = "vectors.f16"
CODES = "codes.u8"
PROJECTION = "projection.bin"


class FileState(msgspec.Struct, frozen=True):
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
    files: dict[str, FileState] = {}
    # Whether the rows are plain bytes, and not vectors.
    coded: bool = False

    @property
    def rows_file(self) -> str:
        return CODES if self.coded else VECTORS

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("u1" if self.coded else "<f2")

    @property
    def clusters_file(self) -> str:
        return f"clusters-{self.clustered}.faiss"

    def is_consistent(self, key: str) -> bool:
        """Whether its figures agree with each other, and its folder is one of that space's."""
        sizes = {name: state.size for name, state in self.files.items()}
        return (
            self.folder.rpartition(".")[0] == key
            and self.fitted > 0
            and sizes.get(IDS) == 8 * self.rows
            and sizes.get(self.rows_file) == self.dtype.itemsize * self.rows * self.width
            and sizes.keys() - {IDS, self.rows_file, PROJECTION} == ({self.clusters_file} if self.clustered else set())
        )


def mapped_vectors(folder: Path, manifest: Manifest) -> Array:
    shape = (manifest.rows, manifest.width)
    return np.memmap(folder / manifest.rows_file, manifest.dtype, "r", shape=shape).view(np.ndarray)


def projection_in(folder: Path, manifest: Manifest) -> Projection | None:
    return unpack_projection((folder / PROJECTION).read_bytes()) if PROJECTION in manifest.files else None


def append(path: Path, state: FileState, pieces: Iterable[bytes]) -> FileState:
    """Bytes under an earlier state never change, so readers that mapped them are safe."""
    size, checksum = state.size, state.checksum
    with path.open("ab") as file:
        if file.tell() > size:  # Windows refuses to cut a mapped file, even to its own length.
            file.truncate(size)
        for piece in pieces:
            size, checksum = size + file.write(piece), zlib.crc32(piece, checksum)
        file.flush()
        os.fsync(file.fileno())
    return FileState(size, checksum, path.stat().st_mtime_ns)


def state_of(path: Path, size: int | None = None) -> FileState:
    """Of the first `size` bytes, or of all."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        checksum = 0
        size = status.st_size if size is None else min(size, status.st_size)
        while block := file.read(min(1 << 20, size - file.tell())):
            checksum = zlib.crc32(block, checksum)
    return FileState(size, checksum, status.st_mtime_ns)


def looks_intact(folder: Path, manifest: Manifest) -> bool:
    """By size and time alone, which costs nothing."""
    try:
        statuses = [((folder / name).stat(), state) for name, state in manifest.files.items()]
    except OSError:
        return False
    return all((status.st_size, status.st_mtime_ns) == (state.size, state.modified) for status, state in statuses)


def is_intact(folder: Path, manifest: Manifest) -> bool:
    """By checksum."""
    try:
        return all(
            state_of(folder / name, state.size).checksum == state.checksum for name, state in manifest.files.items()
        )
    except OSError:
        return False


def renew_states(folder: Path, manifest: Manifest) -> None:
    """For intact files that were touched, copied or partly appended to."""
    for name, state in manifest.files.items():
        manifest.files[name] = append(folder / name, state, [])
