"""Affine maps between pictures. Points are x and y as fractions of a picture, and a map is a 3x3 matrix."""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.opencv import cv2

WHOLE = np.array([0, 0, 1, 1], np.float32)
# Three points always fit an affine map, so only a fourth is evidence.
_FEWEST_MATCHES = 4


class Alignment(NamedTuple):
    """A map from one picture to another, with the matches that agree with it."""

    transform: Array
    # [inliers, 2] each.
    points: Array
    other_points: Array

    @property
    def inliers(self) -> int:
        return len(self.points)


NO_ALIGNMENT = Alignment(np.eye(3), np.empty((0, 2), np.float32), np.empty((0, 2), np.float32))


def moved(points: Array, transform: Array) -> Array:
    return points @ transform[:2, :2].T + transform[:2, 2]


def tilt_of(transform: Array) -> float:
    """0 for a map that only moves, scales, mirrors or turns by quarters."""
    return float(np.abs(transform[:2, :2]).min(axis=1).max())


def bounds(points: Array) -> Array:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def moved_box(box: Array, transform: Array) -> Array:
    """The box around its moved corners, which may reach beyond the picture."""
    left, top, right, bottom = box
    return bounds(moved(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]), transform))


def covered_box(transform: Array) -> Array:
    """What a whole picture covers of the one that the map leads to."""
    return moved_box(WHOLE, transform).clip(0, 1)


def fit_affine(points: Array, other_points: Array, tolerance: float, trials: int) -> tuple[Array, Array]:
    """RANSAC, which OpenCV seeds alike on every call. Returns the map, and which matches are its inliers."""
    if len(points) >= _FEWEST_MATCHES:
        affine, _ = cv2.estimateAffine2D(
            points, other_points, ransacReprojThreshold=tolerance, maxIters=trials, refineIters=3
        )
        # A map that squeezes the picture into a line fits anything along that line.
        if affine is not None and abs(np.linalg.det(affine[:, :2])) > 0.01:
            transform = np.vstack([affine, [0, 0, 1]])
            return transform, np.linalg.norm(moved(points, transform) - other_points, axis=1) < tolerance
    return np.eye(3), np.zeros(len(points), bool)
