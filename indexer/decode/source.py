"""A file's bytes and the digest that identifies its content."""

import io
import os
import stat
from typing import BinaryIO, NamedTuple

import xxhash

from indexer.errors import UnreadableError

# Larger files are streamed, so that a gigabyte scan is not held twice.
_HELD_BYTES = 64 << 20
MAX_FILE_BYTES = 4 << 30


class Source(NamedTuple):
    name: str
    digest: bytes
    size: int
    data: bytes | None

    def open(self) -> BinaryIO:
        return open(self.name, "rb") if self.data is None else io.BytesIO(self.data)

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


def from_bytes(data: bytes, name: str = "-") -> Source:
    return Source(name, xxhash.xxh3_128_digest(data), len(data), data)


def read_source(path: str) -> Source:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES >> 30} GB a file")
    with open(path, "rb", buffering=0) as file:
        if status.st_size <= _HELD_BYTES:
            return from_bytes(file.read(), path)
        digest = xxhash.xxh3_128()
        while block := file.read(1 << 20):
            digest.update(block)
    return Source(path, digest.digest(), status.st_size, None)
