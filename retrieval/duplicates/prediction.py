"""Predicts one file's pixels from another's, and holds the error against the file's own compression noise."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from indexer.arrays import Array
from indexer.opencv import cv2
from retrieval.duplicates.pixels import size_of, tile_peaks

_WINDOW = 256
_JPEG_BLOCK = 8
_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
# In levels of 255: what rounding adds to a JPEG's noise, and what a resampling filter leaves in a lossless file.
_ROUNDING_ERROR = 0.25
_LOSSLESS_ERROR = 0.8


class Prediction(NamedTuple):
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


def predict(grey: Array, steps: list[int] | None, other: Array) -> Prediction:
    """In the window where `other` explains `grey` worst. `steps` is the quantisation table, if the file is a JPEG."""
    left, top, right, bottom = _hardest_window(grey, other)
    actual = grey[top:bottom, left:right]
    x_scale = other.shape[1] / grey.shape[1]
    y_scale = other.shape[0] / grey.shape[0]
    box = (left * x_scale, top * y_scale, min(right * x_scale, other.shape[1]), min(bottom * y_scale, other.shape[0]))
    image = Image.fromarray(other)
    attempts = [np.asarray(image.resize(size_of(actual), resample, box), np.float32) for resample in _FILTERS]
    predicted = _best_blend(attempts, actual)
    error = _rms(predicted, actual)
    if not steps or min(actual.shape) < 2 * _JPEG_BLOCK:
        return Prediction(error, noise_on_grid=0, noise_off_grid=0, replay_error=error)
    replayed = _through_jpeg(predicted, steps)
    shifted = predicted[3:, 3:]
    return Prediction(
        error,
        noise_on_grid=_rms(replayed, predicted),
        noise_off_grid=_rms(_through_jpeg(shifted, steps), shifted),
        replay_error=_rms(replayed, actual),
    )


def _hardest_window(grey: Array, other: Array) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, starting on the grid of JPEG's blocks."""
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
