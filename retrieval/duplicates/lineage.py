"""Tells which of two files of one picture was made from the other.

Size alone misleads: an enlarged or re-saved copy has more pixels or bytes than its original, and no more detail.
The test is to predict one file from the other, and to hold the error against that file's own compression noise.
"""

import io
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from indexer.arrays import Array
from retrieval.duplicates.contents import Contents, Encoding
from retrieval.duplicates.orientations import Orientation
from retrieval.duplicates.pixels import size_of, tile_peaks

_WINDOW = 256
_JPEG_BLOCK = 8
# In levels of 255: what decoders and resampling filters disagree by.
_ROUNDING_ERROR = 0.25
_LOSSLESS_ERROR = 0.8
_CLEARLY_COARSER = 1.3
_CLEARLY_MORE_BYTES = 1.03
_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


class Better(IntEnum):
    FIRST = 0
    SECOND = 1
    # They hold the same detail.
    EITHER = 2
    # Each holds detail that the other lacks.
    NEITHER = 3

    def swapped(self) -> "Better":
        return {Better.FIRST: Better.SECOND, Better.SECOND: Better.FIRST}.get(self, self)


class Version(NamedTuple):
    grey: Array
    contents: Contents


class _Prediction(NamedTuple):
    """Root mean square errors, in levels of 255."""

    error: float
    # What the file's JPEG encoder adds to the prediction, on the file's grid of blocks and off it.
    # The first is the smaller if the other file already carries this file's artefacts.
    noise_on_grid: float
    noise_off_grid: float

    @property
    def misfit(self) -> float:
        """About 1 if this file's own compression explains the error."""
        return self.error / (self.noise_on_grid + _ROUNDING_ERROR if self.noise_off_grid else _LOSSLESS_ERROR)

    @property
    def is_explained(self) -> bool:
        return self.misfit <= 1.1

    @property
    def was_made_from_the_other(self) -> bool:
        return self.is_explained and self.noise_on_grid >= 0.88 * self.noise_off_grid

    def is_followed(self, within: float) -> bool:
        """Whether the other file is closer to this one than this one can be to its own source."""
        return self.error < within * self.noise_off_grid


def better_version(large: Version, small: Version, orientation: Orientation) -> Better:
    """`orientation` turns `small` into `large`, which has at least as many pixels."""
    turned = np.ascontiguousarray(orientation.apply(small.grey))
    if np.array_equal(turned, large.grey) and large.contents.jpeg_steps == small.contents.jpeg_steps:
        return Better.EITHER
    # Each is predicted as it is stored, so that its blocks stay on the grid.
    of_large = _predict(large, turned)
    of_small = _predict(small, np.ascontiguousarray(orientation.undo(large.grey)))
    if large.grey.size == small.grey.size:
        return _better_of_one_size(large.contents, small.contents, of_large, of_small)
    if _is_enlarged(of_large, of_small):
        return Better.SECOND
    both_jpeg = large.contents.encoding == small.contents.encoding == Encoding.JPEG
    if both_jpeg and small.contents.size > large.contents.size and not of_small.was_made_from_the_other:
        # The small one may come from a better source than the large one.
        return Better.NEITHER
    return Better.FIRST


def _is_enlarged(of_large: _Prediction, of_small: _Prediction) -> bool:
    if of_small.is_followed(within=0.85):
        # Then a filter that is not quite predicted may leave a larger error.
        return of_large.misfit < 3
    if of_small.was_made_from_the_other and of_small.misfit < of_large.misfit + 0.1:
        # A soft picture loses nothing by shrinking, so each can explain the other.
        return False
    return of_large.was_made_from_the_other


def _better_of_one_size(first: Contents, second: Contents, of_first: _Prediction, of_second: _Prediction) -> Better:
    if first.coarseness < second.coarseness:
        return _better_of_one_size(second, first, of_second, of_first).swapped()
    if first.coarseness > _CLEARLY_COARSER * second.coarseness:
        return Better.FIRST if _jpeg_is_the_source(of_first, second.encoding) else Better.SECOND
    if first.encoding != second.encoding:
        if of_first.is_explained:
            return Better.EITHER
        return Better.FIRST if first.encoding < second.encoding else Better.SECOND
    if first.is_from_a_camera != second.is_from_a_camera:
        return Better.FIRST if first.is_from_a_camera else Better.SECOND
    have_similar_sizes = max(first.size, second.size) < _CLEARLY_MORE_BYTES * min(first.size, second.size)
    if have_similar_sizes or first.encoding == Encoding.LOSSLESS or of_first.is_followed(within=0.5):
        return Better.EITHER
    return Better.FIRST if first.size > second.size else Better.SECOND


def _jpeg_is_the_source(of_jpeg: _Prediction, other: Encoding) -> bool:
    """The other file is a finer JPEG, or of another format."""
    if of_jpeg.is_followed(within=0.5):
        return True
    if other in (Encoding.LOSSLESS, Encoding.JPEG):
        return False
    # Cameras write HEIF, so less evidence is asked of it than of a format for the web.
    return not (of_jpeg.is_explained if other == Encoding.HEIF else of_jpeg.was_made_from_the_other)


def _predict(version: Version, other: Array) -> _Prediction:
    """In the window where the other file explains this one worst."""
    left, top, right, bottom = _hardest_window(version.grey, other)
    actual = version.grey[top:bottom, left:right]
    x_scale = other.shape[1] / version.grey.shape[1]
    y_scale = other.shape[0] / version.grey.shape[0]
    box = (left * x_scale, top * y_scale, min(right * x_scale, other.shape[1]), min(bottom * y_scale, other.shape[0]))
    image = Image.fromarray(other)
    attempts = [np.asarray(image.resize(size_of(actual), resample, box), np.float32) for resample in _FILTERS]
    predicted = _best_blend(attempts, actual)
    steps = version.contents.jpeg_steps
    if not steps or min(actual.shape) < 2 * _JPEG_BLOCK:
        return _Prediction(_rms(predicted, actual), 0, 0)
    return _Prediction(_rms(predicted, actual), _jpeg_noise(predicted, steps), _jpeg_noise(predicted[3:, 3:], steps))


def _hardest_window(grey: Array, other: Array) -> tuple[int, int, int, int]:
    rough = cv2.resize(other, size_of(grey), interpolation=cv2.INTER_LINEAR)
    errors = tile_peaks(cv2.absdiff(grey, rough), _WINDOW // 4).astype(np.float32)
    sums = cv2.boxFilter(errors**2, -1, (4, 4), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    row, column = np.unravel_index(sums.argmax(), sums.shape)
    height, width = grey.shape
    left = max(0, min(int(column) * _WINDOW // 4, width - _WINDOW)) // _JPEG_BLOCK * _JPEG_BLOCK
    top = max(0, min(int(row) * _WINDOW // 4, height - _WINDOW)) // _JPEG_BLOCK * _JPEG_BLOCK
    return left, top, min(width, left + _WINDOW), min(height, top + _WINDOW)


def _best_blend(attempts: list[Array], actual: Array) -> Array:
    """The filter that was used is unknown, but most are close to a blend of these."""
    base = attempts[0]
    changes = np.stack([(attempt - base).ravel() for attempt in attempts[1:]])
    weights = np.linalg.lstsq(changes @ changes.T, changes @ (actual - base).ravel())[0]
    blend = base + (weights @ changes).reshape(base.shape)
    return blend.round().clip(0, 255).astype(np.uint8)


def _jpeg_noise(grey: Array, steps: list[int]) -> float:
    buffer = io.BytesIO()
    Image.fromarray(grey).save(buffer, "JPEG", qtables=[steps])
    return _rms(np.asarray(Image.open(buffer, formats=["JPEG"])), grey)


def _rms(first: Array, second: Array) -> float:
    return float(np.sqrt(np.square(first.astype(np.float32) - second).mean()))
