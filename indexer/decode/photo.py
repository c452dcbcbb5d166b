"""Decodes a picture at about the size that a network needs."""

import threading
from contextlib import nullcontext
from typing import BinaryIO, NamedTuple

from PIL import Image, UnidentifiedImageError

from indexer.decode import colour, deep, exif, formats, raw, truncated
from indexer.decode.source import Source
from indexer.errors import LookalikeError, UnreadableError, reason_of, require_extra

MAX_PIXELS = 500_000_000
# Pillow's own limit lies below a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
# Fewer, larger reads leave the JPEG decoder on its fast path and off the interpreter's lock.
_READ_BYTES = 4 << 20
_HUGE_PIXELS = 30_000_000
_one_huge_at_a_time = threading.Lock()
_JXL_SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


class Facts(NamedTuple):
    """The size is that of the upright, full-size picture."""

    width: int
    height: int
    taken: str | None
    damage: str | None = None


class Photo(NamedTuple):
    image: Image.Image
    facts: Facts


def decode(source: Source, side: int) -> Photo:
    """Upright sRGB, with both sides at least `side` unless the picture is smaller."""
    if source.size == 0:
        raise UnreadableError("the file is empty")
    try:
        if formats.suffix_of(source.name) in formats.RAW_SUFFIXES:
            formats.require_decoder(source.name)
            if preview := raw.open_raw(source, side):
                return _load(preview.image, source, side, preview)
        with source.open() as file:
            return _load(_open(file), source, side)
    except LookalikeError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableError(_TOO_LARGE) from None
    except Exception as error:  # Each decoder has its own exceptions.
        raise UnreadableError(f"cannot be decoded: {reason_of(error)}") from error


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=formats.EVERYDAY_FORMATS)
    except UnidentifiedImageError:
        pass
    try:
        return Image.open(file, formats=formats.all_formats())
    except UnidentifiedImageError:
        file.seek(0)
        head = file.read(64)
    if head.startswith(deep.TIFF_SIGNATURES) and (image := deep.decode_deep(head + file.read())):
        return image
    if head.startswith(_JXL_SIGNATURES):
        require_extra("pillow_jxl", "jxl", "JPEG XL")
    if head.lstrip().startswith(b"<"):
        raise UnreadableError("a web page or other text, not an image")
    raise UnreadableError("not an image in a known format, or its header is damaged")


def _load(image: Image.Image, source: Source, side: int, preview: raw.RawPreview | None = None) -> Photo:
    size = preview.size if preview else image.size
    pixels = image.width * image.height
    if pixels > MAX_PIXELS:
        raise UnreadableError(f"{size[0]}x{size[1]} is {_TOO_LARGE}")
    image.draft("RGB", (side, side))
    image.decodermaxblock = _READ_BYTES  # type: ignore[attr-defined]
    if not image.info.get("progressive"):  # A progressive JPEG is held whole, however small it is decoded.
        pixels = image.width * image.height
    with _one_huge_at_a_time if pixels > _HUGE_PIXELS else nullcontext():
        may_be_deep, is_cut = deep.has_16_bit_colour(image), False
        try:
            image.load()
        except OSError as error:
            if "truncated" not in str(error).lower():
                raise
            image, is_cut = truncated.salvage(image, source, side), True
        # Asked after loading: the TIFF and HEIF readers turn the picture themselves, then drop the tag.
        orientation = preview.orientation if preview else exif.orientation_of(image)
        taken = exif.date_taken(image) or (preview.taken if preview else None)
        profile = image.info.get("icc_profile")
        if may_be_deep and not is_cut and deep.lost_its_samples(image):
            image = deep.decode_deep(source.read()) or image
        small = colour.reduced(image, side)
        if small is not image:
            image.close()
    damage = None
    if is_cut:
        share = truncated.decoded_share(small, bottom_up=image.format == "BMP")
        damage = f"truncated: {share:.0%} of its rows decode"
        if share <= 0.5:
            raise UnreadableError(damage)
    small = colour.to_srgb(small, profile)
    if orientation != 1:
        small = small.transpose(exif.TRANSPOSES[orientation])
    return Photo(small, Facts(*exif.upright_size(size, orientation), taken, damage))
