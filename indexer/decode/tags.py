"""Finds the EXIF and XMP of any file, without decoding its pixels."""

import io
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from PIL import ExifTags, Image

from indexer.decode import formats, isobmff, opening, png, raw, tiff
from indexer.decode.exif import tolerating_damage
from indexer.decode.limits import MAX_METADATA_BYTES, raised_limits
from indexer.decode.source import Source
from indexer.decode.tiff import Directory, Tiff

_UUID_SIZE = 16


@dataclass
class Tags:
    main: Directory = field(default_factory=dict)
    details: Directory = field(default_factory=dict)
    gps: Directory = field(default_factory=dict)
    xmp: bytes | None = None


def read_tags(source: Source, image: Image.Image | None = None) -> Tags:
    """As much as can be read. A caller that has the file open as `image` saves parsing its header again."""
    tags = Tags()
    with source.open() as file, raised_limits(), tolerating_damage():
        head = file.read(32)
        if head.startswith(tiff.SIGNATURES + tiff.RAW_SIGNATURES):
            _read_tiff_file(file, tags)
        elif head.startswith(png.SIGNATURE):
            _read_info(png.metadata_of(file), tags)
        elif head.startswith(formats.JXL_SIGNATURES):
            _read_jpeg_xl(file, tags)
        elif head[4:].startswith(raw.CR3_BRAND):
            _read_cr3(file, tags)
        elif raw.has_raw_signature(head):
            _read_other_raw(source, tags)
        else:
            _read_info((image or opening.open_image(file)).info, tags)
    return tags


def _read_tiff(file: BinaryIO, tags: Tags) -> None:
    structure = Tiff(file)
    tags.main = structure.main
    packet = tags.main.get(ExifTags.Base.XMLPacket)
    if tags.xmp is None and isinstance(packet, bytes):
        tags.xmp = packet
    for directory in structure.linked(ExifTags.IFD.Exif):
        tags.details = directory
    for directory in structure.linked(ExifTags.IFD.GPSInfo):
        tags.gps = directory


def _read_tiff_file(file: BinaryIO, tags: Tags) -> None:
    """Pillow reads a long value only when it is asked for, and by then the file would be closed."""
    with tolerating_damage():
        _read_tiff(file, tags)
    tags.main = _readable_values(tags.main)
    tags.details = _readable_values(tags.details)
    tags.gps = _readable_values(tags.gps)


def _readable_values(directory: Directory) -> Directory:
    values = {}
    for tag in list(directory):
        with tolerating_damage():
            values[tag] = directory[tag]
    return values


def _read_info(info: dict[Any, Any], tags: Tags) -> None:
    tags.xmp = info.get("xmp")
    block = info.get("exif")
    if not block and "Raw profile type exif" in info:
        # ImageMagick writes three lines of heading, then hexadecimal digits.
        block = bytes.fromhex(info["Raw profile type exif"].split("\n", 3)[3])
    if block:
        while block.startswith(b"Exif\0\0"):
            block = block.removeprefix(b"Exif\0\0")
        _read_tiff(io.BytesIO(block), tags)


def _read_jpeg_xl(file: BinaryIO, tags: Tags) -> None:
    contents = {}
    for box in isobmff.children(file, isobmff.whole_file(file)):
        if box.kind in (b"Exif", b"xml "):
            contents[box.kind] = box.read(file)
        elif box.kind == b"brob":
            import brotli

            packed = box.read(file)
            contents[packed[:4]] = brotli.Decompressor().process(packed[4:], output_buffer_limit=MAX_METADATA_BYTES)
    block = contents.get(b"Exif", b"")
    # The box starts with the offset of the TIFF header, which some writers leave out.
    if not block.startswith((b"Exif", *tiff.SIGNATURES)):
        block = block[4 + int.from_bytes(block[:4]) :]
    _read_info({"exif": block, "xmp": contents.get(b"xml ")}, tags)


def _read_cr3(file: BinaryIO, tags: Tags) -> None:
    """Canon keeps each directory as a TIFF structure of its own."""
    movie = isobmff.children_by_kind(file, isobmff.whole_file(file))[b"moov"]
    canon = isobmff.children_by_kind(file, movie)[b"uuid"]
    boxes = isobmff.children_by_kind(file, canon, _UUID_SIZE)
    tags.main = Tiff(io.BytesIO(boxes[b"CMT1"].read(file))).main
    tags.details = Tiff(io.BytesIO(boxes[b"CMT2"].read(file))).main
    tags.gps = Tiff(io.BytesIO(boxes[b"CMT4"].read(file))).main


def _read_other_raw(source: Source, tags: Tags) -> None:
    """Fujifilm and Sigma put the EXIF into the preview. For older formats, only LibRaw knows the date."""
    preview = raw.embedded_preview(source)
    if preview is not None and preview.info.get("exif"):
        _read_info(preview.info, tags)
    else:
        tags.details = {ExifTags.Base.DateTimeOriginal: raw.unpacked_timestamp(source)}
