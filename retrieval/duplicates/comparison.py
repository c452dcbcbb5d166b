"""Compares two files: are they one picture, and which is the better version of it?"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from indexer.arrays import Array
from indexer.decode import colour
from indexer.decode.opening import opened
from indexer.decode.photo import decode
from indexer.decode.source import Source
from retrieval.duplicates import pixels
from retrieval.duplicates.contents import Contents, Encoding, alpha_of
from retrieval.duplicates.lineage import Better, Version, better_version
from retrieval.duplicates.orientations import Orientation

# Pictures whose shorter side is at least twice this are decoded at a reduced size.
_DECODED_SIDE = 3500
# Colour conversions differ by this much, in levels of 255.
_MAX_LOSSLESS_ERROR = 2


class Verdict(NamedTuple):
    # The worst error between the two, or None if they are different pictures.
    error: float | None
    better: Better = Better.NEITHER

    @property
    def is_copy(self) -> bool:
        return self.error is not None

    def swapped(self) -> "Verdict":
        return Verdict(self.error, self.better.swapped())


DIFFERENT = Verdict(None)


class Decoded:
    """A file as a viewer shows it: upright, in sRGB, on white."""

    def __init__(self, source: Source, contents: Contents) -> None:
        photo = decode(source, _DECODED_SIDE)
        self.source = source
        self.contents = contents
        self.image = photo.image
        self.grey = np.asarray(photo.image.convert("L"))
        self.full_pixels = photo.facts.width * photo.facts.height

    @cached_property
    def profile(self) -> bytes | None:
        with opened(self.source) as image:
            return image.info.get("icc_profile")

    @cached_property
    def alpha(self) -> Array:
        with opened(self.source) as image:
            alpha = alpha_of(ImageOps.exif_transpose(image))
        return np.asarray(alpha.resize(self.image.size))


def may_be_copies(first: Contents, second: Contents) -> bool:
    """What can be told without the pixels. A RAW file is the negative, whatever its preview shows."""
    return not first.is_raw and not second.is_raw and first.frames == second.frames


def compare(first: Decoded, second: Decoded) -> Verdict:
    if first.grey.size < second.grey.size:
        return compare(second, first).swapped()
    orientation = pixels.matching_orientation(second.grey, first.grey)
    if orientation is None or _are_two_exposures(first, second, orientation):
        return DIFFERENT
    error = _error_as_shown(first, second, orientation)
    if error is None and first.profile and not second.profile:
        # Many programs drop the colour profile and keep the numbers.
        error = _error_between(first.image, colour.to_srgb(second.image, first.profile), orientation)
    if error is None and (first.contents.is_hdr or second.contents.is_hdr):
        return _compare_renderings(first, second, orientation)
    if error is None or not _have_same_transparency(first, second, orientation):
        return DIFFERENT
    better = _better(first, second, orientation)
    return DIFFERENT if better is None else Verdict(error, better)


def _are_two_exposures(large: Decoded, small: Decoded, orientation: Orientation) -> bool:
    """From a tripod, two frames may differ only in their noise and their times."""
    moments = {large.contents.shutter_moment, small.contents.shutter_moment}
    if None in moments or len(moments) == 1:
        return False
    return not np.array_equal(orientation.apply(small.grey), large.grey)


def _error_as_shown(large: Decoded, small: Decoded, orientation: Orientation) -> float | None:
    both_lossless = large.contents.encoding == small.contents.encoding == Encoding.LOSSLESS
    if both_lossless and large.grey.size == small.grey.size:
        # Nothing explains a difference here.
        turned = orientation.apply(np.asarray(small.image))
        if turned.shape[:2] != large.grey.shape:
            return None
        error = np.abs(turned.astype(np.int16) - np.asarray(large.image)).max()
        return float(error) if error <= _MAX_LOSSLESS_ERROR else None
    return _error_between(large.image, small.image, orientation)


def _error_between(large: Image.Image, small: Image.Image, orientation: Orientation) -> float | None:
    cells = orientation.apply(pixels.colour_cells(small, pixels.grid_for(small.size)))
    if not pixels.have_same_tones(cells, pixels.colour_cells(large, pixels.size_of(cells))):
        return None
    return pixels.copy_error(orientation.apply(np.asarray(small.convert("L"))), np.asarray(large.convert("L")))


def _compare_renderings(large: Decoded, small: Decoded, orientation: Orientation) -> Verdict:
    """An HDR picture has no one right look in SDR, so only the detail is compared, and both files stay."""
    grey = pixels.with_tones_of(orientation.apply(small.grey), large.grey)
    return Verdict(pixels.copy_error(grey, large.grey), Better.NEITHER)


def _have_same_transparency(large: Decoded, small: Decoded, orientation: Orientation) -> bool:
    """Two white logos look the same on white."""
    if not (large.contents.is_transparent and small.contents.is_transparent):
        return True
    return pixels.copy_error(orientation.apply(small.alpha), large.alpha) is not None


def _better(first: Decoded, second: Decoded, orientation: Orientation) -> Better | None:
    better = _better_in_detail(first, second, orientation)
    if better == Better.EITHER and first.contents.holds_more != second.contents.holds_more:
        return Better.FIRST if first.contents.holds_more else Better.SECOND
    return better


def _better_in_detail(first: Decoded, second: Decoded, orientation: Orientation) -> Better | None:
    if first.full_pixels == first.grey.size and second.full_pixels == second.grey.size:
        return better_version(Version(first.grey, first.contents), Version(second.grey, second.contents), orientation)
    # A picture that was decoded at a reduced size shows nothing of its history.
    if first.full_pixels != second.full_pixels:
        return Better.FIRST if first.full_pixels > second.full_pixels else Better.SECOND
    same_encoder = first.contents.jpeg_steps == second.contents.jpeg_steps
    return Better.EITHER if same_encoder and np.array_equal(first.grey, second.grey) else Better.NEITHER
