"""The chunks of a PNG that Pillow skips, or reaches only by decoding the pixels before them."""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL import PngImagePlugin

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHECKSUM_SIZE = 4


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """The kind and length of each, with the file placed at its content."""
    file.seek(len(SIGNATURE))
    while len(header := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND":
            return
        start = file.tell()
        yield kind, length
        file.seek(start + length + _CHECKSUM_SIZE)


def colour_chunk(file: BinaryIO) -> bytes | None:
    for kind, length in _chunks(file):
        if kind == b"cICP":
            return file.read(length)
        if kind == b"IDAT":
            break
    return None


def metadata_of(file: BinaryIO) -> dict[Any, Any]:
    """EXIF and texts, named as in Pillow's `info`."""
    stream = PngImagePlugin.PngStream(file)
    for kind, length in _chunks(file):
        if kind in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
            stream.call(kind, file.tell(), length)
    return stream.im_info
