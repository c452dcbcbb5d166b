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
        return Scores(
            self.ids[positions], self.values[positions], None if self.boxes is None else self.boxes[positions]
        )

    def among(self, allowed: Array | None) -> "Scores":
        return self if allowed is None else self.take(np.flatnonzero(np.isin(self.ids, allowed)))

    def best(self, count: int) -> "Scores":
        return self.take(largest(self.values, count))


def gathered(blocks: Iterable[Scores]) -> Scores:
    pieces = list(blocks) or [Scores(np.empty(0, np.int64), np.empty(0, np.float32))]
    ids, values, boxes = zip(*pieces)
    return Scores(np.concatenate(ids), np.concatenate(values), None if boxes[0] is None else np.concatenate(boxes))


def combined(wanted: Sequence[Scores], unwanted: Scores | None) -> Scores:
    """The geometric mean, each criterion scaled from the typical photo (0) to the best (1): a hit must meet all."""
    ids = reduce(np.intersect1d, [scores.ids for scores in [*wanted, *([unwanted] if unwanted else [])]])

    def aligned(scores: Scores) -> Scores:
        return scores.take(np.intersect1d(scores.ids, ids, return_indices=True)[1])

    product, boxes = np.ones(len(ids)), None
    for scores in map(aligned, wanted):
        typical = np.median(scores.values)
        scaled = (scores.values - typical) / max(scores.values.max() - typical, 1e-9)
        product *= _FLOOR * np.exp(scaled.clip(max=0)) + (1 - _FLOOR) * scaled.clip(0)
        boxes = scores.boxes if boxes is None else boxes
    values = product ** (1 / len(wanted))
    return Scores(ids, values * (1 - aligned(unwanted).values.clip(0, 1)) ** 2 if unwanted else values, boxes)
