"""Matches the cells of two pictures by their stored binary descriptors. It takes about a millisecond."""

from functools import cache
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.features.local import BITS, CELL_CENTRES, StoredLocal
from indexer.models.graph import LOCAL_GRID
from retrieval.verification.geometry import NO_ALIGNMENT, Alignment, fit_affine, moved

_CELL = 1 / LOCAL_GRID
_TOLERANCE = 1.5 * _CELL
# An affine map is only roughly right for a street or a carton.
_LOOSE_TOLERANCE = 3.5 * _CELL
_TRIALS = 200
# A match is backed by others that lie this near, and moved by the same amount within a cell.
_NEIGHBOURHOOD = 3
_FULL_BACKING = 6
# A match is distinct if no cell beyond this reach comes near it, within so many bits.
_OWN_REACH = 2
_FULL_MARGIN = 12
# Tints that vary less than this, squared, count as none.
_GREY = 0.002
# So many rows of distances stay in the processor's cache.
_BLOCK = 64


class Cells(NamedTuple):
    # uint64 [2, cells]: each descriptor's bits as two words.
    words: Array
    tints: Array
    # Each cell's position in the grid, counted row by row.
    numbers: Array

    @classmethod
    def of(cls, stored: StoredLocal) -> "Cells":
        count, width = stored.codes.shape
        padded = np.zeros((count, 16), np.uint8)
        padded[:, :width] = stored.codes
        return cls(np.ascontiguousarray(padded.view(np.uint64).T), stored.tints, np.arange(count))

    @property
    def centres(self) -> Array:
        return CELL_CENTRES[self.numbers]

    def within(self, box: Array) -> "Cells":
        is_inside = ((self.centres >= box[:2]) & (self.centres <= box[2:])).all(axis=1)
        return Cells(self.words[:, is_inside], self.tints[is_inside], self.numbers[is_inside])


class CellMatch(NamedTuple):
    alignment: Alignment
    # The summed similarity of all cells, of both pictures, whose nearest neighbour lies about where the map says.
    support: float = 0.0
    # The number of distinct matches that move with their neighbours. It needs no single map, so it survives parallax.
    consensus: float = 0.0
    # The correlation of the inliers' tints, which tells the orange juice from the apple juice.
    tint_correlation: float = 0.0
    # How far the inliers lie apart. Those of a shared object lie together, and those of chance everywhere.
    scatter: float = 0.0


NO_CELL_MATCH = CellMatch(NO_ALIGNMENT)


def hamming_distances(first: Cells, second: Cells) -> Array:
    distances = np.empty((len(first.numbers), len(second.numbers)), np.uint8)
    for start in range(0, len(distances), _BLOCK):
        block = slice(start, start + _BLOCK)
        low, high = (np.bitwise_count(first.words[word, block, None] ^ second.words[word]) for word in (0, 1))
        np.add(low, high, out=distances[block])
    return distances


class _Nearest(NamedTuple):
    """For each cell of one picture."""

    # [cells, cells of the other picture]
    distances: Array
    cells: Array
    least: Array

    @classmethod
    def of(cls, distances: Array) -> "_Nearest":
        cells = distances.argmin(axis=1)
        return cls(distances, cells, distances[np.arange(len(distances)), cells])

    @property
    def similarities(self) -> Array:
        """1 for equal descriptors, and 0 for unrelated ones."""
        return 1 - self.least / (BITS / 2)

    def margins(self, rows: Array, other: Cells) -> Array:
        """How much farther the nearest cell is that lies elsewhere: the ratio test, for a dense grid."""
        own_places = _surroundings()[other.numbers[self.cells[rows]]]
        if len(other.numbers) < LOCAL_GRID**2:
            own_places = own_places[:, other.numbers]
        return (self.distances[rows] | own_places).min(axis=1) - self.least[rows].astype(np.int16)


@cache
def _surroundings() -> Array:
    """uint8 [cells, cells]: all bits are set where two cells lie close."""
    steps = np.arange(LOCAL_GRID)
    is_close = (np.abs(steps[:, None] - steps) <= _OWN_REACH).astype(np.uint8)
    return np.kron(is_close * np.uint8(255), is_close)


def _backing(numbers: Array, other_numbers: Array) -> Array:
    """For each match, from 0 to 1: how many of the matches around it moved the same way."""
    agrees = np.ones((len(numbers), len(numbers)), bool)
    for place, other_place in zip(np.divmod(numbers, LOCAL_GRID), np.divmod(other_numbers, LOCAL_GRID)):
        position = place.astype(np.int8)
        shift = (other_place - place).astype(np.int8)
        agrees &= np.abs(position[:, None] - position) <= _NEIGHBOURHOOD
        agrees &= np.abs(shift[:, None] - shift) <= 1
    return np.minimum(np.count_nonzero(agrees, axis=1) - 1, _FULL_BACKING) / _FULL_BACKING


def _support(points: Array, other_points: Array, similarities: Array, transform: Array) -> float:
    errors = np.square(moved(points, transform) - other_points).sum(axis=1)
    return float(similarities[errors < _LOOSE_TOLERANCE**2].sum())


def _tint_correlation(tints: Array, other_tints: Array) -> float:
    """Each is centred, which discounts the white balance."""
    one = (tints - tints.mean(axis=0)).ravel()
    other = (other_tints - other_tints.mean(axis=0)).ravel()
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + _GREY * len(tints)))


def _scatter(points: Array) -> float:
    centred = points - points.mean(axis=0)
    return max(float(np.linalg.det(centred.T @ centred / len(points))), 0) ** 0.25


def match_cells(first: Cells, second: Cells) -> CellMatch:
    distances = hamming_distances(first, second)
    forward = _Nearest.of(distances)
    backward = _Nearest.of(np.ascontiguousarray(distances.T))
    rows = np.flatnonzero(backward.cells[forward.cells] == np.arange(len(distances)))
    backing = _backing(first.numbers[rows], second.numbers[forward.cells[rows]])
    # Mutual matches that nothing backs are nearly all wrong, and would only slow RANSAC down.
    rows = rows[backing > 0]
    columns = forward.cells[rows]
    margins = np.minimum(forward.margins(rows, second), backward.margins(columns, first))
    consensus = float(margins.clip(0, _FULL_MARGIN) / _FULL_MARGIN @ backing[backing > 0])

    points = first.centres
    other_points = second.centres
    transform, is_inlier = fit_affine(points[rows], other_points[columns], _TOLERANCE, _TRIALS)
    if not is_inlier.any():
        return CellMatch(NO_ALIGNMENT, consensus=consensus)
    rows = rows[is_inlier]
    columns = columns[is_inlier]
    support = _support(points, other_points[forward.cells], forward.similarities, transform)
    support += _support(points[backward.cells], other_points, backward.similarities, transform)
    return CellMatch(
        Alignment(transform, points[rows], other_points[columns]),
        support / 2,
        consensus,
        _tint_correlation(first.tints[rows], second.tints[columns]),
        _scatter(points[rows]),
    )
