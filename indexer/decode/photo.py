"""Decodes a picture at about the size that a network needs."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from PIL import Image

from indexer.decode import colour, deep, exif, hdr, limits, raw, truncated
from indexer.decode.opening import opened
from indexer.decode.source import Source
from indexer.decode.tags import read_tags
from indexer.errors import LookalikeError, UnreadableError, reason_of

# Fewer, larger reads leave the JPEG decoder on its fast path and off the interpreter's lock.
_READ_BYTES = 4 << 20
_HUGE_PIXELS = 30_000_000
_one_huge_at_a_time = threading.Lock()
# How the decoders word it. libheif uses the same words for a file past its fixed limits.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|insufficient memory|cannot allocate memory|bad_alloc|memory allocation error(?!.*limit)", re.I
)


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
    """Upright sRGB, with both sides at least `side` unless the picture is smaller.

    A lack of memory says nothing about the file, so it is raised as MemoryError and not as UnreadableError.
    """
    if source.size == 0:
        raise UnreadableError("the file is empty")
    try:
        with limits.raised_limits():
            preview = raw.open_raw(source, side)
            if preview is not None:
                return _decode_image(preview.image, source, side, preview)
            with opened(source) as image:
                return _decode_image(image, source, side)
    except (LookalikeError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UnreadableError(limits.TOO_LARGE) from None
    except Exception as error:  # Each decoder has its own exceptions.
        if _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(reason_of(error)) from error
        raise UnreadableError(f"cannot be decoded: {reason_of(error)}") from error


def _decode_image(image: Image.Image, source: Source, side: int, preview: raw.RawPreview | None = None) -> Photo:
    limits.refuse_if_too_large(*image.size)
    full_size = preview.size if preview else image.size
    image_format = image.format
    tags = read_tags(source, image)
    with source.open() as file:
        points = hdr.code_points(file, image_format)
    with _prepare_loading(image, side):
        if image_format == "HEIF" and points.is_hdr and image.size == full_size:
            image = deep.decode_heif_at_full_depth(source.read()) or image
        may_be_deep = deep.has_16_bit_colour(image)
        image, is_cut = _load(image, source, side)
        # Asked after loading: the TIFF and HEIF readers turn the picture themselves, then drop the tag.
        orientation = preview.orientation if preview else exif.orientation_of(image)
        profile = image.info.get("icc_profile")
        if may_be_deep and not is_cut and deep.lost_its_samples(image):
            image = deep.decode_deep(source.read()) or image
        small = colour.reduced(image, side)
        if small is not image:
            image.close()
    damage = _describe_truncation(small, image_format) if is_cut else None
    # A profile cannot describe HDR light, so there the code points win.
    if points.is_hdr or (points.is_wide_gamut and not profile):
        small = hdr.to_srgb(small, points)
    else:
        small = colour.to_srgb(small, profile)
    if orientation != 1:
        small = small.transpose(exif.TRANSPOSES[orientation])
    width, height = exif.upright_size(full_size, orientation)
    return Photo(small, Facts(width, height, exif.day_taken(tags.main, tags.details), damage))


def _prepare_loading(image: Image.Image, side: int) -> AbstractContextManager[Any]:
    """Asks the decoder for a smaller picture, and returns the lock to hold if it is huge all the same."""
    full_pixels = image.width * image.height
    image.draft("RGB", (side, side))
    image.decodermaxblock = _READ_BYTES  # type: ignore[attr-defined]
    # A progressive JPEG is held whole, however small it is decoded.
    held_pixels = full_pixels if image.info.get("progressive") else image.width * image.height
    return _one_huge_at_a_time if held_pixels > _HUGE_PIXELS else nullcontext()


def _load(image: Image.Image, source: Source, side: int) -> tuple[Image.Image, bool]:
    """The loaded picture, and whether its file ended early."""
    try:
        image.load()
    except OSError as error:
        if "truncated" not in str(error).lower():
            raise
        return truncated.salvage(image, source, side), True
    return image, False


def _describe_truncation(image: Image.Image, image_format: str | None) -> str:
    share = truncated.decoded_share(image, bottom_up=image_format == "BMP")
    damage = f"truncated: {share:.0%} of its rows decode"
    if share <= 0.5:
        raise UnreadableError(damage)
    return damage
