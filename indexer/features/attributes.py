"""How strongly a picture shows each ImageNet class, kept for search by concept and for explanations."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array
from indexer.features.codec import as_rows
from indexer.features.pooling import groups_of, pool_groups
from indexer.features.regions import Regions

_KEPT = 100


def strengths(regions: Regions) -> Array:
    """[pictures, 1000] in 0 to 1. Averaging the scales' maxima mutes lone cells, which are confident and often wrong."""
    groups = groups_of(regions.boxes, "multi")
    maxima = pool_groups(regions.codes("softmax", temperature=1), groups, "max")
    return maxima.sum(axis=1) / groups.any(axis=2).sum(axis=1, keepdims=True).astype(np.float32)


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
