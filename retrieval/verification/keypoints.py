"""RootSIFT on the stored miniatures: a second opinion that takes about ten milliseconds a picture.

Cells match any two faces, or any two bicycles, to some degree. Keypoints do not, and they survive turns and zooms.
"""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.opencv import cv2
from retrieval.verification.geometry import NO_ALIGNMENT, Alignment, fit_affine

_PIXELS_A_KEYPOINT = 86
_CONTRAST = 0.015
# Lowe's ratio test, on squared distances.
_RATIO = 0.81
_TOLERANCE = 0.018
_TRIALS = 500
_ANGLE_TOLERANCE = np.radians(30)
_SIZE_TOLERANCE = 1.65


class Keypoints(NamedTuple):
    points: Array
    # From each point to the rim of its patch, along its orientation. In fractions of the picture, like the points.
    arrows: Array
    descriptors: Array

    def mirrored(self) -> "Keypoints":
        """The descriptors of the mirror image, which follow from these by a permutation. The points stay."""
        histograms = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return self._replace(descriptors=histograms.reshape(-1, 128))


def find_keypoints(grey: Array) -> Keypoints:
    sift = cv2.SIFT_create(grey.size // _PIXELS_A_KEYPOINT, contrastThreshold=_CONTRAST)
    found, descriptors = sift.detectAndCompute(grey, None)
    if not found:
        return Keypoints(np.empty((0, 2), np.float32), np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    size = np.array(grey.shape[::-1], np.float32)
    x, y, diameters, degrees = np.array([(*one.pt, one.size, one.angle) for one in found], np.float32).T
    angles = np.radians(degrees)
    arrows = np.column_stack([np.cos(angles), np.sin(angles)]) * diameters[:, None]
    root_sift = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
    # OpenCV finds them on a doubled picture, which leaves them a quarter of a pixel off.
    return Keypoints((np.column_stack([x, y]) + 0.25) / size, arrows / size, root_sift)


def _distinct_matches(first: Keypoints, second: Keypoints) -> tuple[Array, Array]:
    """Mutual nearest neighbours that pass the ratio test."""
    distances = 1 - first.descriptors @ second.descriptors.T
    rows = np.arange(len(distances))
    nearest = distances.argmin(axis=1)
    best = distances[rows, nearest]
    is_mutual = best <= distances.min(axis=0)[nearest]
    distances[rows, nearest] = 1
    rows = np.flatnonzero(is_mutual & (best < _RATIO * distances.min(axis=1)))
    return rows, nearest[rows]


def _keep_their_shape(arrows: Array, other_arrows: Array, transform: Array) -> Array:
    """Whether the map also turns and scales each keypoint as its match says."""
    expected = (arrows @ transform[:2, :2].T) @ (1, 1j)
    change = (other_arrows @ (1, 1j)) / expected
    return (np.abs(np.angle(change)) < _ANGLE_TOLERANCE) & (np.abs(np.log(np.abs(change))) < np.log(_SIZE_TOLERANCE))


def match_keypoints(first: Keypoints, second: Keypoints) -> Alignment:
    if not len(first.points) or not len(second.points):
        return NO_ALIGNMENT
    rows, columns = _distinct_matches(first, second)
    transform, is_inlier = fit_affine(first.points[rows], second.points[columns], _TOLERANCE, _TRIALS)
    is_inlier &= _keep_their_shape(first.arrows[rows], second.arrows[columns], transform)
    # A point with two orientations is found twice, and counts once.
    points, firsts = np.unique(first.points[rows[is_inlier]], axis=0, return_index=True)
    return Alignment(transform, points, second.points[columns[is_inlier]][firsts])
