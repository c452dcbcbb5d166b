"""The tag directories of a TIFF structure, which also holds EXIF and most camera RAW formats."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from PIL import TiffImagePlugin

Directory = Mapping[int, Any]

BIG_ENDIAN_BIGTIFF = b"MM\0+"
SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", BIG_ENDIAN_BIGTIFF)
# Olympus and Panasonic changed the magic number, and nothing else.
RAW_SIGNATURES = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0")


class Tiff:
    def __init__(self, file: BinaryIO) -> None:
        file.seek(0)
        header = file.read(16)
        self._file = file
        self._byte_order = header[:2]
        self._is_big = b"+" in header[2:4]
        first_offset = header[8:16] if self._is_big else header[4:8]
        self.main = self.directory_at(int.from_bytes(first_offset, "little" if self._byte_order == b"II" else "big"))

    def directory_at(self, offset: int) -> Directory:
        # Pillow knows a BigTIFF only by its little-endian header, so the true byte order is passed beside one.
        header = b"II+\0" + bytes(12) if self._is_big else b"II*\0" + bytes(4)
        directory = TiffImagePlugin.ImageFileDirectory_v2(header, prefix=self._byte_order)
        self._file.seek(offset)
        directory.load(self._file)
        return directory

    def linked(self, tag: int) -> list[Directory]:
        """The directories that a tag of the main one points to."""
        offsets = self.main.get(tag, ())
        if not isinstance(offsets, tuple):
            offsets = (offsets,)
        return [self.directory_at(offset) for offset in offsets[:16] if isinstance(offset, int) and offset > 0]
