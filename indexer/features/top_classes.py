"""Each picture's strongest attributes, so compact that those of a million are scanned in a moment."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array
from indexer.features.attributes import Attributes
from indexer.features.feature import Space

_KEPT = 8
_CLASSES = 1000
# A class and its strength share 16 bits.
_LEVEL_BITS = 6
_TOP_LEVEL = 2**_LEVEL_BITS - 1


def top_classes_space(attributes: Attributes) -> Space:
    def codes(blobs: Sequence[bytes]) -> Array:
        strengths = attributes.decode(blobs)
        classes = np.argpartition(strengths, -_KEPT, axis=1)[:, -_KEPT:]
        levels = np.round(np.take_along_axis(strengths, classes, 1) * _TOP_LEVEL).astype(np.int64)
        return (classes << _LEVEL_BITS | levels).astype("<u2", order="C").view(np.uint8)

    return Space("top-classes", (attributes,), codes, settings=_KEPT, whitened=False, coded=True)


def rough_strengths(codes: Array, classes: Sequence[int]) -> Array:
    """How surely each picture shows one of the classes, by its strongest ones alone."""
    chances_unseen = np.ones((_CLASSES, _TOP_LEVEL + 1), np.float32)
    chances_unseen[list(classes)] = 1 - np.arange(_TOP_LEVEL + 1) / _TOP_LEVEL
    none_seen = np.ones(len(codes), np.float32)
    for entries in codes.view("<u2").T:
        none_seen *= chances_unseen.ravel()[entries]
    return 1 - none_seen
