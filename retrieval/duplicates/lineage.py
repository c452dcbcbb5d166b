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
_DECODER_ERROR = 0.35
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
    # What is left of the error when the prediction goes through this file's encoder too.
    replay_error: float

    @property
    def misfit(self) -> float:
        """About 1 if this file's own compression explains the error."""
        return self.error / (self.noise_on_grid + _ROUNDING_ERROR if self.noise_off_grid else _LOSSLESS_ERROR)

    @property
    def is_explained(self) -> bool:
        return self.misfit <= 1.1

    @property
    def is_roughly_explained(self) -> bool:
        """Some encoders give up a little more than their tables say."""
        return self.misfit <= 1.3

    @property
    def was_made_from_the_other(self) -> bool:
        return self.is_explained and self.noise_on_grid >= 0.88 * self.noise_off_grid

    @property
    def is_replayed(self) -> bool:
        """Whether saving the other file with this one's tables gives this one."""
        return self.replay_error < 0.5 * self.error

    def is_followed(self, within: float) -> bool:
        """Whether the other file is closer to this one than this one can be to its own source."""
        return self.error < within * self.noise_off_grid


def better_version(large: Version, small: Version, orientation: Orientation) -> Better | None:
    """`orientation` turns `small` into `large`, which has at least as many pixels. None if they are two exposures."""
    turned = np.ascontiguousarray(orientation.apply(small.grey))
    if np.array_equal(turned, large.grey) and large.contents.jpeg_steps == small.contents.jpeg_steps:
        return Better.EITHER
    # Each is predicted as it is stored, so that its blocks stay on the grid.
    of_large = _predict(large, turned)
    of_small = _predict(small, np.ascontiguousarray(orientation.undo(large.grey)))
    if large.grey.size == small.grey.size:
        if _differ_in_noise(large.contents, small.contents, of_large, of_small):
            return None
        return _better_of_one_size(large.contents, small.contents, of_large, of_small)
    if _is_enlarged(of_large, of_small):
        return Better.SECOND
    if of_small.error > of_large.error and not of_small.is_explained:
        # The small one is the harder to predict: the large one may be an enlargement of a still smaller copy.
        return Better.NEITHER
    both_jpeg = large.contents.encoding == small.contents.encoding == Encoding.JPEG
    if both_jpeg and small.contents.size > large.contents.size and not of_small.was_made_from_the_other:
        # The small one may come from a better source than the large one.
        return Better.NEITHER
    return Better.FIRST


def _differ_in_noise(first: Contents, second: Contents, of_first: _Prediction, of_second: _Prediction) -> bool:
    """Two frames from a tripod come from one encoder, and yet neither gives the other when it is saved again."""
    if not first.jpeg_steps or first.jpeg_steps != second.jpeg_steps or of_first.error <= _DECODER_ERROR:
        return False
    return not (of_first.is_replayed or of_second.is_replayed or of_first.is_followed(within=0.7))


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
    # From here on, `first` is a JPEG if either is, and the coarser if both are.
    if first.jpeg_steps and second.jpeg_steps:
        return _better_jpeg(first, second, of_first, of_second)
    if first.jpeg_steps:
        if second.encoding == Encoding.LOSSLESS and not of_first.is_roughly_explained:
            return _better_if_unrelated(first, second)
        return Better.FIRST if _jpeg_is_the_source(first, second, of_first) else Better.SECOND
    if first.encoding == second.encoding:
        return Better.EITHER if first.encoding == Encoding.LOSSLESS else _better_by_appearances(first, second)
    if of_first.error <= _DECODER_ERROR:
        return Better.EITHER
    return Better.FIRST if first.encoding < second.encoding else Better.SECOND


def _better_jpeg(coarse: Contents, fine: Contents, of_coarse: _Prediction, of_fine: _Prediction) -> Better:
    if of_coarse.is_replayed and of_coarse.replay_error < 0.85 * of_fine.replay_error:
        return Better.SECOND
    if of_fine.is_replayed and of_fine.replay_error < 0.85 * of_coarse.replay_error:
        return Better.FIRST
    # Encoders other than ours are not replayed exactly.
    if of_coarse.is_followed(within=0.4) and of_fine.is_explained and coarse.coarseness > fine.coarseness:
        return Better.FIRST
    if not of_coarse.is_roughly_explained:
        return _better_if_unrelated(coarse, fine)
    if coarse.coarseness > _CLEARLY_COARSER * fine.coarseness:
        return Better.SECOND
    return _better_by_appearances(coarse, fine)


def _better_if_unrelated(first: Contents, second: Contents) -> Better:
    """Neither was made from the other directly. Fine compression proves nothing: it may hold a poor copy."""
    if first.is_from_a_camera == second.is_from_a_camera:
        return Better.NEITHER
    return Better.FIRST if first.is_from_a_camera else Better.SECOND


def _jpeg_is_the_source(jpeg: Contents, other: Contents, of_jpeg: _Prediction) -> bool:
    if of_jpeg.error <= _DECODER_ERROR and of_jpeg.is_followed(within=0.5):
        return True
    if other.encoding == Encoding.LOSSLESS:
        return of_jpeg.is_followed(within=0.5) and jpeg.is_from_a_camera and not other.is_from_a_camera
    # Cameras write HEIF, so less evidence is asked of it than of a format for the web.
    is_an_export = of_jpeg.is_explained if other.encoding == Encoding.HEIF else of_jpeg.was_made_from_the_other
    return not is_an_export


def _better_by_appearances(first: Contents, second: Contents) -> Better:
    """For two files of one lossy format whose history cannot be told."""
    if first.is_from_a_camera != second.is_from_a_camera:
        return Better.FIRST if first.is_from_a_camera else Better.SECOND
    if max(first.size, second.size) < _CLEARLY_MORE_BYTES * min(first.size, second.size):
        return Better.EITHER
    return Better.FIRST if first.size > second.size else Better.SECOND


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
    error = _rms(predicted, actual)
    steps = version.contents.jpeg_steps
    if not steps or min(actual.shape) < 2 * _JPEG_BLOCK:
        return _Prediction(error, noise_on_grid=0, noise_off_grid=0, replay_error=error)
    replayed = _through_jpeg(predicted, steps)
    shifted = predicted[3:, 3:]
    return _Prediction(
        error,
        noise_on_grid=_rms(replayed, predicted),
        noise_off_grid=_rms(_through_jpeg(shifted, steps), shifted),
        replay_error=_rms(replayed, actual),
    )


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


def _through_jpeg(grey: Array, steps: list[int]) -> Array:
    buffer = io.BytesIO()
    Image.fromarray(grey).save(buffer, "JPEG", qtables=[steps])
    return np.asarray(Image.open(buffer, formats=["JPEG"]))


def _rms(first: Array, second: Array) -> float:
    return float(np.sqrt(np.square(first.astype(np.float32) - second).mean()))
