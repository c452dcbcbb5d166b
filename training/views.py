"""Random views of a photo, as another camera in other light might see it, with the homography that made each."""

import cv2
import numpy as np

from indexer.arrays import Array

SIDE = 224
_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], np.float32)


def _random_homography(chance: np.random.Generator) -> Array:
    """From fractions of the photo to fractions of the view."""
    scale = np.exp(chance.uniform(-0.4, 0.5))
    stretch = np.exp(chance.normal(0, 0.12))
    angle = np.radians(chance.normal(0, 12))
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = _UNIT_SQUARE + chance.normal(0, 0.06, (4, 2))
    corners = corners @ rotation * (scale * stretch, scale / stretch) + chance.normal(0.5, 0.07, 2)
    return cv2.getPerspectiveTransform(_UNIT_SQUARE + 0.5, corners.astype(np.float32))


def _in_other_light(pixels: Array, chance: np.random.Generator) -> Array:
    shadows = cv2.resize(np.exp(chance.normal(0, 0.25, (4, 4))), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    white_balance = np.exp(chance.normal(0, 0.08, 3))
    gamma = np.exp(chance.normal(0, 0.3))
    lit = (pixels / 255) ** gamma * shadows[..., None] * white_balance * chance.uniform(0.6, 1.15)
    saturation = 0 if chance.random() < 0.12 else chance.uniform(0.6, 1.2)
    lit = saturation * lit + (1 - saturation) * lit.mean(axis=2, keepdims=True)
    lit = cv2.GaussianBlur(lit, (0, 0), 0.1 + abs(chance.normal(0, 0.6)))
    lit += chance.normal(0, chance.uniform(0, 0.02), (SIDE, SIDE, 1))
    return (255 * lit.clip(0, 1)).astype(np.uint8)


def random_view(photo: Array, background: Array, chance: np.random.Generator) -> tuple[Array, Array]:
    """The photo warped onto a square background, and the homography between their fractions."""
    homography = _random_homography(chance)
    height, width = photo.shape[:2]
    # Drawn at twice the size, so that shrinking does not alias.
    in_pixels = np.diag([2 * SIDE, 2 * SIDE, 1]) @ homography @ np.diag([1 / width, 1 / height, 1])
    canvas = cv2.resize(background, (2 * SIDE, 2 * SIDE))
    cv2.warpPerspective(photo, in_pixels, (2 * SIDE, 2 * SIDE), canvas, borderMode=cv2.BORDER_TRANSPARENT)
    view = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return _in_other_light(view, chance), homography
