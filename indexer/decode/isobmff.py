"""The boxes of the ISO base media file format, the container of HEIC, AVIF, CR3 and JPEG XL."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

# Version and flags, which start the content of a "full box".
_FULL_BOX_HEADER = 4


class Box(NamedTuple):
    """`start` and `end` are the offsets of the content."""

    kind: bytes
    start: int
    end: int

    def read(self, file: BinaryIO) -> bytes:
        file.seek(self.start)
        return file.read(self.end - self.start)


def whole_file(file: BinaryIO) -> Box:
    return Box(b"", 0, file.seek(0, io.SEEK_END))


def children(file: BinaryIO, parent: Box, skip: int = 0) -> Iterator[Box]:
    """`skip` is the length of the parent's own fields, which come before its children."""
    position = parent.start + skip
    while position + 8 <= parent.end:
        file.seek(position)
        header = file.read(16).ljust(16, b"\0")
        size, kind, long_size = struct.unpack(">I4sQ", header)
        header_size = 8
        if size == 1:
            size = long_size
            header_size = 16
        elif size == 0:
            size = parent.end - position
        if size < header_size:
            return
        yield Box(kind, position + header_size, position + size)
        position += size


def children_by_kind(file: BinaryIO, parent: Box, skip: int = 0) -> dict[bytes, Box]:
    """The first child of each kind."""
    found: dict[bytes, Box] = {}
    for box in children(file, parent, skip):
        found.setdefault(box.kind, box)
    return found


def present_share(file: BinaryIO) -> float:
    """How much of the coded pixels the file holds: below 1 if it was cut short."""
    everything = whole_file(file)
    for box in children(file, everything):
        if box.kind == b"mdat" and box.end > everything.end:
            return (everything.end - box.start) / (box.end - box.start)
    return 1.0


def primary_properties(file: BinaryIO) -> list[Box]:
    """Those of the main picture. Thumbnails and gain maps in the same file have their own."""
    meta = children_by_kind(file, whole_file(file))[b"meta"]
    parts = children_by_kind(file, meta, _FULL_BOX_HEADER)
    primary_item = int.from_bytes(parts[b"pitm"].read(file)[_FULL_BOX_HEADER:])
    tables = children_by_kind(file, parts[b"iprp"])
    properties = list(children(file, tables[b"ipco"]))
    numbers = _property_numbers(tables[b"ipma"].read(file), primary_item)
    return [properties[number - 1] for number in numbers if number]


def _property_numbers(associations: bytes, wanted_item: int) -> list[int]:
    stream = io.BytesIO(associations)
    version, flags, item_count = struct.unpack(">B2xBI", stream.read(8))
    item_size = 4 if version else 2
    number_size = 2 if flags & 1 else 1
    without_essential_bit = (1 << (8 * number_size - 1)) - 1
    for _ in range(item_count):
        item = int.from_bytes(stream.read(item_size))
        count = stream.read(1)[0]
        numbers = [int.from_bytes(stream.read(number_size)) & without_essential_bit for _ in range(count)]
        if item == wanted_item:
            return numbers
    return []
