"""Lays one grey picture over another, and measures how well their fine detail agrees."""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.opencv import cv2

_REFINING_STEPS = 12
_REFINING_GAIN = 5e-4
_SMALLEST_SIDE = 20
_DETAIL_BLUR = 2.0
_WINDOW = (11, 11)
# Variances of detail, in grey levels squared: what compression adds, and from where on a window counts in full.
_NOISE = 1.5
_FULL_DETAIL = 40.0
_SHARP_DETAIL = 60.0
_AGREEING = 0.8
_CONTRADICTING = 0.5
_BEYOND_REFINING = 0.9
# The summed weight of about one edge. Less detail than that proves nothing.
_LEAST_DETAIL = 2000.0
_FILL_RANGE = 12
_BLANK_RANGE = 6


class Overlay(NamedTuple):
    # From the inner picture to the outer one, refined.
    transform: Array
    # The share of the inner picture that lies in the outer one.
    cover: float = 1.0
    # The shares of the detailed area where the two agree, and where they plainly differ.
    agreement: float = 1.0
    contradiction: float = 0.0
    # The lowest correlation of any window with sharp detail.
    worst: float = 1.0
    # The share of the inner picture that has its most common brightness, as a page has.
    blank: float = 0.0


def _to_pixels(image: Array) -> Array:
    height, width = image.shape
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def _shrunk(image: Array, size: Array) -> Array:
    width, height = np.clip(size, _SMALLEST_SIDE, image.shape[::-1]).round().astype(int)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def _at_one_scale(inner: Array, outer: Array, transform: Array, longest: float) -> tuple[Array, Array]:
    """Both at the resolution of the coarser one, along each axis."""
    linear = transform[:2, :2]
    size_in_outer = np.linalg.norm(linear * np.array(outer.shape[::-1])[:, None], axis=0)
    inner = _shrunk(inner, np.minimum(size_in_outer, longest))
    outer_size = np.linalg.norm(np.linalg.inv(linear) * np.array(inner.shape[::-1])[:, None], axis=0)
    return inner, _shrunk(outer, outer_size)


def _local_mean(values: Array) -> Array:
    return cv2.blur(values, _WINDOW)


def _detail(image: Array) -> Array:
    return cv2.GaussianBlur(image, (0, 0), 0.6) - cv2.GaussianBlur(image, (0, 0), _DETAIL_BLUR)


def blank_share(image: Array) -> float:
    return float((np.abs(image - np.median(image[::4, ::4])) < _BLANK_RANGE).mean())


def _share(is_counted: Array, weights: Array) -> float:
    return float(weights[is_counted].sum() / max(weights.sum(), _LEAST_DETAIL))


def _compare(inner: Array, outer: Array, warp: Array) -> Overlay:
    """`warp` takes the inner picture's pixels to the outer one's."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = inner.shape[::-1]
    laid_over = cv2.warpAffine(outer, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    is_covered = cv2.warpAffine(np.ones_like(outer), warp, size, flags=flags) > 0.25
    # At its rim, the inner picture meets whatever surrounds it in the outer one.
    is_compared = cv2.erode(is_covered.astype(np.uint8), np.ones((7, 7)), borderValue=0)
    detail = _detail(inner) * is_compared
    other_detail = _detail(laid_over) * is_compared
    energy = _local_mean(detail * detail)
    other_energy = _local_mean(other_detail * other_detail)
    correlations = (_local_mean(detail * other_detail) + _NOISE) / np.sqrt((energy + _NOISE) * (other_energy + _NOISE))
    weights = [(one - _NOISE).clip(0, _FULL_DETAIL) * is_compared for one in (energy, other_energy)]
    # A watermark adds detail and burnt highlights lose some, so it is enough if one picture's detail is in the other.
    agreement = max(_share(correlations > _AGREEING, one) for one in weights)
    is_sharp = np.maximum(energy, other_energy) * is_compared > _SHARP_DETAIL
    # Tilting leaves black or white corners, which need no counterpart.
    is_fill = (inner < _FILL_RANGE) | (inner > 255 - _FILL_RANGE)
    return Overlay(
        transform=np.linalg.inv(_to_pixels(outer)) @ np.vstack([warp, [0, 0, 1]]) @ _to_pixels(inner),
        cover=float((is_covered | is_fill).mean()),
        agreement=agreement,
        contradiction=_share(correlations < _CONTRADICTING, np.maximum(*weights)),
        worst=float(correlations[is_sharp].min(initial=1)),
        blank=blank_share(inner),
    )


def overlay(inner: Array, outer: Array, transform: Array, longest: float) -> Overlay:
    """`transform` maps the inner picture into the outer one, roughly. They are compared at `longest` pixels at most."""
    inner, outer = _at_one_scale(inner, outer, transform, longest)
    warp = (_to_pixels(outer) @ transform @ np.linalg.inv(_to_pixels(inner)))[:2].astype(np.float32)
    rough = _compare(inner, outer, warp)
    if min(rough.agreement, rough.worst) > _BEYOND_REFINING:
        return rough
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _REFINING_STEPS, _REFINING_GAIN)
    try:
        _, warp = cv2.findTransformECC(inner, outer, warp, cv2.MOTION_AFFINE, criteria, None, 3)
    except cv2.error:  # It gives up on pictures that do not correlate.
        return rough
    return max(_compare(inner, outer, warp), rough, key=lambda result: result.agreement)
