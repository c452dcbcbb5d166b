"""How strongly a picture shows each ImageNet class, kept for search by concept and for explanations."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array
from indexer.features.codec import as_rows

_KEPT = 100


def pack_strengths(values: Array) -> Array:
    """The strongest classes and their square roots; the others count as zero."""
    classes = np.argpartition(values, -_KEPT, axis=1)[:, -_KEPT:]
    roots = (np.sqrt(np.take_along_axis(values, classes, 1)) * 255 + 0.5).astype(np.uint8)
    return np.hstack([classes.astype("<u2").view(np.uint8), roots])


def unpack_strengths(blobs: Sequence[bytes]) -> Array:
    rows, values = as_rows(blobs), np.zeros((len(blobs), 1000), np.float32)
    classes = rows[:, : 2 * _KEPT].copy().view("<u2")
    np.put_along_axis(values, classes, np.square(rows[:, 2 * _KEPT :] / np.float32(255)), 1)
    return values
