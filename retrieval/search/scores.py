"""Scores of many pictures, and how several kinds of them combine."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, largest

# Keeps one criterion that says "no" from erasing the order that the others give.
_FLOOR = 0.02


class Scores(NamedTuple):
    ids: Array
    values: Array
    # [pictures, 4], in the picture as it was described, which may be turned.
    boxes: Array | None = None

    def take(self, positions: Array) -> "Scores":
        boxes = None if self.boxes is None else self.boxes[positions]
        return Scores(self.ids[positions], self.values[positions], boxes)

    def among(self, allowed: Array | None) -> "Scores":
        return self if allowed is None else self.take(np.flatnonzero(np.isin(self.ids, allowed)))

    def best(self, count: int) -> "Scores":
        return self.take(largest(self.values, count))


def gathered(blocks: Iterable[Scores]) -> Scores:
    pieces = list(blocks) or [Scores(np.empty(0, np.int64), np.empty(0, np.float32))]
    ids, values, boxes = zip(*pieces)
    return Scores(np.concatenate(ids), np.concatenate(values), None if boxes[0] is None else np.concatenate(boxes))


def _aligned(scores: Scores, ids: Array) -> Scores:
    _, positions, _ = np.intersect1d(scores.ids, ids, return_indices=True)
    return scores.take(positions)


def _against_the_typical(values: Array) -> Array:
    """About 0 for the typical picture and 1 for the best, so that criteria of any scale count alike."""
    typical = np.median(values)
    spread = values.max() - typical
    if spread < 1e-6:  # As for written words, which score only their matches.
        return (values / max(values.max(), 1e-6)).clip(_FLOOR)
    scaled = (values - typical) / spread
    return _FLOOR * np.exp(scaled.clip(max=0)) + (1 - _FLOOR) * scaled.clip(0)


def _geometric_mean(criteria: Sequence[Scores]) -> Scores:
    """A hit must meet all. No criterion counts for more than its own best score."""
    ids = reduce(np.intersect1d, [scores.ids for scores in criteria])
    if not len(ids):
        return gathered([])
    product = np.ones(len(ids))
    for scores in criteria:
        scaled = _against_the_typical(scores.values) * max(scores.values.max(), _FLOOR)
        shared = _aligned(scores._replace(values=scaled), ids)
        product *= shared.values
    return Scores(ids, product ** (1 / len(criteria)))


def combined(wanted: Sequence[Scores], unwanted: Scores | None) -> Scores:
    """Likeness to what is unwanted only ever lowers a score."""
    scores = wanted[0] if len(wanted) == 1 else _geometric_mean(wanted)
    if unwanted is None:
        return scores
    scores = _aligned(scores, unwanted.ids)
    likeness = _aligned(unwanted, scores.ids).values.clip(0, 1)
    loss = 1 - (1 - likeness) ** 2
    return scores._replace(values=scores.values - loss * np.abs(scores.values))
