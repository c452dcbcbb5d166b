"""A tiny copy of the picture, by which edited copies are told from other shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs, as_rows
from indexer.features.feature import Feature

SIDE = 32
_COLOUR_SIDE = 4
_EDGE_CORRELATION = 0.8
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


@dataclass(frozen=True)
class Fingerprint(Feature):
    name = "fingerprint"
    side = SIDE

    def extract(self, batch: Batch) -> Sequence[bytes]:
        pixels = batch.engine.fetch(batch.squares(SIDE))
        count = len(pixels)
        step = SIDE // _COLOUR_SIDE
        brightness = (pixels @ _LUMA).reshape(count, -1)
        colours = pixels.reshape(count, _COLOUR_SIDE, step, _COLOUR_SIDE, step, 3).mean(axis=(2, 4)).reshape(count, -1)
        return as_blobs((np.hstack([brightness, colours]) + 0.5).astype(np.uint8))

    def decode(self, blobs: Sequence[bytes]) -> tuple[Array, Array]:
        """Brightness [pictures, 32, 32] and colour [pictures, 4, 4, 3]."""
        rows = as_rows(blobs).astype(np.float32)
        brightness = rows[:, : SIDE**2].reshape(-1, SIDE, SIDE)
        colours = rows[:, SIDE**2 :].reshape(-1, _COLOUR_SIDE, _COLOUR_SIDE, 3)
        return brightness, colours


def edge_correlations(square: Array, other: Array) -> Array:
    """Of two small grey squares, with the first turned by 0 to 3 quarters, then mirrored and turned likewise.

    Brightness alone would not do, since every sky is brighter than its ground.
    """
    versions = [np.rot90(side, turns) for side in (square, square[:, ::-1]) for turns in range(4)]
    squares = np.stack([*versions, other])
    edges = unit(np.hstack([np.diff(squares, axis=axis).reshape(len(squares), -1) for axis in (1, 2)]))
    return edges[:-1] @ edges[-1]


def show_the_same(first: bytes, second: bytes) -> bool:
    """Whether two fingerprints have their edges in the same places, under some turn or mirror."""
    (one, other), _ = Fingerprint().decode([first, second])
    return first == second or bool(edge_correlations(one, other).max() > _EDGE_CORRELATION)
