"""Box geometry. Inside the package a box is [left, top, right, bottom], as fractions of the picture."""

from functools import cache
from itertools import product

import numpy as np

from indexer.arrays import Array

# As users see it: x, y, width and height in pixels of the upright, full-size picture.
Box = tuple[int, int, int, int]


@cache
def grid_boxes(count: int, lattice: int = 7) -> Array:
    """Boxes of whole cells, squares first. Any count is spread over all sizes; 140 is every square of a 7x7 map."""
    if count > (lattice * (lattice + 1) // 2) ** 2:
        return grid_boxes(count, 2 * lattice)
    chance, ranked = np.random.RandomState(0), []
    for width, height in product(range(lattice, 0, -1), repeat=2):
        corners = list(product(range(lattice - width + 1), range(lattice - height + 1)))
        for order, (left, top) in zip(chance.permutation(len(corners)), corners):
            ranked.append((abs(width - height), order / len(corners), (left, top, left + width, top + height)))
    ranked.sort(key=lambda entry: entry[:2])
    return np.array([box for _, _, box in ranked[:count]], dtype=np.float32) / lattice


def centre_weights(grid: int = 7) -> Array:
    """A Gaussian over the cells, summing to one. Photographers put their subject near the middle."""
    line = np.exp(-0.5 * ((np.arange(grid, dtype=np.float32) - (grid - 1) / 2) / (0.3 * grid)) ** 2)
    return np.outer(line, line).ravel() / line.sum() ** 2


def areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def scale_groups(boxes: Array) -> Array:
    """[..., 5, boxes]: which boxes fall into each of the five area intervals of the Deep Attributes paper."""
    intervals = np.searchsorted((1 / 16, 1 / 8, 1 / 4, 1 / 2), areas(boxes))
    return intervals[..., None, :] == np.arange(5)[:, None]


def telling_regions(scores: Array, boxes: Array) -> Array:
    """Along the last axis, the region with the most evidence: its score above the midrange, times its area.

    The highest score alone would nearly always pick a single cell.
    """
    midrange = (scores.max(axis=-1, keepdims=True) + scores.min(axis=-1, keepdims=True)) / 2
    return ((scores - midrange) * areas(boxes)).argmax(axis=-1)


def cell_shares(boxes: Array, grid: int) -> Array:
    """[..., boxes, cells]: the part of each box that lies in each cell, so that `shares @ cells` averages over it."""
    edges = np.linspace(0, 1, grid + 1, dtype=np.float32)
    across, down = (
        (np.minimum(boxes[..., axis + 2, None], edges[1:]) - np.maximum(boxes[..., axis, None], edges[:-1])).clip(0)
        for axis in (0, 1)
    )
    shares = (down[..., :, None] * across[..., None, :]).reshape(*boxes.shape[:-1], -1)
    return shares / shares.sum(axis=-1, keepdims=True)


def overlaps(first: Array, second: Array) -> Array:
    """Intersection over union, [first, second]."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=2)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def turned(box: Array, turns: int) -> Array:
    """Where a box, or each of several, lies once its picture is turned anticlockwise."""
    left, top, right, bottom = box.T
    for _ in range(turns % 4):
        left, top, right, bottom = top, 1 - right, bottom, 1 - left
    return np.array([left, top, right, bottom], dtype=np.float32).T


def in_pixels(box: Array, width: int, height: int) -> Box:
    left, top, right, bottom = (round(float(edge) * side) for edge, side in zip(box, (width, height) * 2))
    left, top = min(left, width - 1), min(top, height - 1)
    return left, top, max(right - left, 1), max(bottom - top, 1)
