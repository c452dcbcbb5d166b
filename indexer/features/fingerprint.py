"""A tiny copy of the picture, by which edited copies are told from other shots."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array
from indexer.features.codec import as_rows

SIDE = 32
_COLOUR_SIDE = 4
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def pack_fingerprints(pixels: Array) -> Array:
    """From RGB [pictures, SIDE, SIDE, 3]."""
    count, step = len(pixels), SIDE // _COLOUR_SIDE
    colours = pixels.reshape(count, _COLOUR_SIDE, step, _COLOUR_SIDE, step, 3).mean(axis=(2, 4))
    return (np.hstack([(pixels @ _LUMA).reshape(count, -1), colours.reshape(count, -1)]) + 0.5).astype(np.uint8)


def unpack_fingerprints(blobs: Sequence[bytes]) -> tuple[Array, Array]:
    """Brightness [pictures, 32, 32] and colour [pictures, 4, 4, 3]."""
    rows = as_rows(blobs).astype(np.float32)
    return rows[:, : SIDE**2].reshape(-1, SIDE, SIDE), rows[:, SIDE**2 :].reshape(-1, _COLOUR_SIDE, _COLOUR_SIDE, 3)
