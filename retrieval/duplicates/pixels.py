"""Decides whether two decoded pictures differ by no more than resizing and compression explain.

Compression and resampling leave small errors at every edge. A changed digit leaves a large one in a single place.
So the worst tile is measured against the usual error of the tiles that hold detail.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from indexer.arrays import Array
from indexer.opencv import cv2
from retrieval.duplicates.orientations import ORIENTATIONS, Orientation, best_orientation

# A 4K screenshot is compared pixel by pixel. Two larger pictures are both halved.
_MAX_COMPARED_PIXELS = 9_000_000
_ASPECT_TOLERANCE = 0.02
_TILE = 16
_BLUR_SIGMA = 0.8
# The share of an edge's strength that is forgiven: clipping distorts the strongest edges most.
_ERROR_AT_AN_EDGE = 0.08
# In pixels. The frames of a burst move by more.
_MAX_SHIFT = 0.15
# The remaining limits are in levels of 255.
_MAX_ERROR = 22
_MAX_ERROR_OVER_USUAL = 2.8
_HARMLESS_ERROR = 4
_MAX_MEAN_TONE_ERROR = 2.0
_MAX_COLOUR_ERROR = 10
# For the contrast of brightness, and for the strength of colour.
_MAX_CONTRAST_RATIO = 1.04
_MAX_SATURATION_RATIO = 1.1


class _Errors(NamedTuple):
    """Over the tiles' peaks. `usual` is the median of those that hold detail."""

    worst: float
    usual: float
    mean: float
    usual_detail: float
    has_moved: bool

    @property
    def are_explained(self) -> bool:
        # Faint writing that differs everywhere has no outlier, but its errors are as strong as the writing.
        differs_everywhere = self.usual > _HARMLESS_ERROR + self.usual_detail
        has_outlier = self.worst > min(_MAX_ERROR, _MAX_ERROR_OVER_USUAL * (self.usual + 1))
        return not (differs_everywhere or has_outlier or self.has_moved)


def size_of(pixels: Array) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def resized(pixels: Array, size: tuple[int, int], resample: Image.Resampling = Image.Resampling.BICUBIC) -> Array:
    return pixels if size_of(pixels) == size else np.asarray(Image.fromarray(pixels).resize(size, resample))


def matching_orientation(small: Array, large: Array) -> Orientation | None:
    """What turns the grey picture `small` into `large`. None if their shapes differ."""
    height, width = small.shape
    aspect = large.shape[1] / large.shape[0]
    # Rounding to whole pixels changes the shape of a thumbnail.
    tolerance = _ASPECT_TOLERANCE + 1 / min(height, width)
    choices = []
    for orientation in ORIENTATIONS:
        own_aspect = height / width if orientation.swaps_sides else width / height
        if abs(np.log(own_aspect / aspect)) < tolerance:
            choices.append(orientation)
    if not choices:
        return None
    return best_orientation(_shrunk(small, (64, 64)), _shrunk(large, (64, 64)), choices)


def _shrunk(pixels: Array, size: tuple[int, int]) -> Array:
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, reducing_gap=6))


def colour_cells(image: Image.Image, size: tuple[int, int]) -> Array:
    """Mean brightness and colour (YCbCr) of a grid of cells."""
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=6).convert("YCbCr"), np.float32)


def grid_for(size: tuple[int, int]) -> tuple[int, int]:
    """Cells that are large enough for the errors of compression to cancel."""
    return max(1, size[0] // _TILE), max(1, size[1] // _TILE)


def have_same_tones(cells: Array, other_cells: Array) -> bool:
    """False for a brightened, tinted or black-and-white edit."""
    errors = np.abs(cells - other_cells)
    contrasts = [one[..., 0].std() + _HARMLESS_ERROR for one in (cells, other_cells)]
    saturations = [np.sqrt(np.square(one[..., 1:] - 128).mean() + _HARMLESS_ERROR) for one in (cells, other_cells)]
    return bool(
        errors.mean(axis=(0, 1)).max() <= _MAX_MEAN_TONE_ERROR
        and errors[..., 1:].max() <= _MAX_COLOUR_ERROR
        and max(contrasts) <= _MAX_CONTRAST_RATIO * min(contrasts)
        and max(saturations) <= _MAX_SATURATION_RATIO * min(saturations)
    )


def with_tones_of(grey: Array, reference: Array) -> Array:
    """`grey` under the tone curve that gives it the histogram of `reference`."""
    own_counts, counts = (np.bincount(one.ravel(), minlength=256) / one.size for one in (grey, reference))
    middles = own_counts.cumsum() - own_counts / 2
    curve = np.searchsorted(counts.cumsum(), middles).clip(max=255)
    return curve.astype(np.uint8)[grey]


def copy_error(small: Array, large: Array) -> float | None:
    """The worst error between two grey pictures that lie the same way up. None if they are different pictures."""
    while small.size > _MAX_COMPARED_PIXELS:
        small = resized(small, (-(-small.shape[1] // 2), -(-small.shape[0] // 2)))
        large = resized(large, size_of(small))
    was_resized = small.shape != large.shape
    blurred = _blurred(small)
    attempts = []
    for shrunk in _ways_to_shrink(large, size_of(small)):
        attempts.append(_errors_between(blurred, _blurred(shrunk), was_resized))
        if attempts[-1].usual <= _HARMLESS_ERROR and attempts[-1].are_explained:
            break
    # The closest attempt is also the strictest judge.
    errors = min(attempts, key=lambda errors: errors.mean)
    return errors.worst if errors.are_explained else None


def _ways_to_shrink(large: Array, size: tuple[int, int]) -> Iterator[Array]:
    """A careful filter first. The crude ones alias, and only the same filter gives the same aliasing."""
    yield resized(large, size)
    if size_of(large) == size:
        return
    factor = round(large.shape[1] / size[0])
    if (-(-large.shape[1] // factor), -(-large.shape[0] // factor)) == size:
        yield np.asarray(Image.fromarray(large).reduce(factor))
    yield cv2.resize(large, size, interpolation=cv2.INTER_LINEAR)
    yield resized(large, size, Image.Resampling.BOX)
    yield resized(large, size, Image.Resampling.NEAREST)


def _blurred(grey: Array) -> Array:
    return cv2.GaussianBlur(grey.astype(np.float32), (5, 5), _BLUR_SIGMA)


def _errors_between(first: Array, second: Array, was_resized: bool) -> _Errors:
    difference = first - second
    mean = cv2.addWeighted(first, 0.5, second, 0.5, 0)
    edges = cv2.Laplacian(mean, cv2.CV_32F)
    if was_resized:
        # Filters differ in sharpness, which shows as a multiple of the Laplacian.
        difference -= edges * (np.vdot(difference, edges) / (np.vdot(edges, edges) + 1))
    has_moved = False
    for axis in (0, 1):
        gradient = cv2.Sobel(mean, cv2.CV_32F, dx=axis, dy=1 - axis, ksize=1, scale=0.5)
        shifts = _shifts(difference, gradient, axis)
        ends = np.abs(shifts.ravel()[[0, -1]])
        if was_resized:
            # Rounding the size leaves one edge in place, and moves the other by less than a pixel.
            has_moved |= ends.min() > 2 * _MAX_SHIFT or ends.max() > 1
            difference -= gradient * shifts
        else:
            has_moved |= ends.max() > _MAX_SHIFT
    errors = tile_peaks(difference, _TILE).ravel()
    detail = tile_peaks(edges, _TILE).ravel()
    # The tenth strongest tile sets the scale, so that the change itself cannot.
    is_busy = detail >= 0.4 * np.sort(detail)[-10:][0]
    return _Errors(
        worst=float((errors - _ERROR_AT_AN_EDGE * detail).max(initial=0)),
        usual=float(np.median(errors[is_busy])),
        mean=float(errors.mean()),
        usual_detail=float(np.median(detail[is_busy])),
        has_moved=bool(has_moved),
    )


def _shifts(difference: Array, gradient: Array, axis: int) -> Array:
    """How far each row (axis 0) or column has moved, in pixels, as a straight line from one edge to the other.

    A small shift shows as a multiple of the gradient.
    """
    products = "ij,ij->i" if axis == 0 else "ij,ij->j"
    agreement = np.einsum(products, difference, gradient)
    # The constant keeps the noise of a flat picture from counting.
    energy = np.einsum(products, gradient, gradient) + difference.shape[1 - axis]
    ramp = np.linspace(0, 1, len(energy), dtype=np.float32)
    lines = np.stack([ramp, 1 - ramp])
    ends = np.linalg.lstsq((lines * energy) @ lines.T, lines @ agreement)[0]
    return np.expand_dims(ends @ lines, 1 - axis)


def tile_peaks(values: Array, side: int) -> Array:
    """The largest magnitude in each square tile."""
    magnitudes = np.abs(values)
    strips = np.stack([magnitudes[top : top + side].max(axis=0) for top in range(0, len(values), side)])
    return np.maximum.reduceat(strips, np.arange(0, values.shape[1], side), axis=1)
