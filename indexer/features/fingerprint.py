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


def _edges(brightness: Array) -> Array:
    return unit(np.concatenate([np.diff(brightness, axis=axis).ravel() for axis in (0, 1)]))


def show_the_same(first: bytes, second: bytes) -> bool:
    """Whether two fingerprints have their edges in the same places, under some turn or mirror.

    Brightness alone would not do, since every sky is brighter than its ground.
    """
    (one, other), _ = Fingerprint().decode([first, second])
    versions = [np.rot90(side, turns) for side in (other, other.T) for turns in range(4)]
    return first == second or any(_edges(one) @ _edges(version) > _EDGE_CORRELATION for version in versions)
