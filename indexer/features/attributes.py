"""How strongly a picture shows each ImageNet class, kept for search by concept and for explanations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs, as_rows
from indexer.features.orientation import UprightFeature
from indexer.features.resnet import SUMMARY, summary_of

_CLASSES = 1000
_KEPT = 100


def _kept(blobs: Sequence[bytes]) -> tuple[Array, Array]:
    """The stored classes of each picture, and their strengths."""
    rows = as_rows(blobs)
    return rows[:, : 2 * _KEPT].copy().view("<u2"), np.square(rows[:, 2 * _KEPT :] / np.float32(255))


@dataclass(frozen=True)
class Attributes(UprightFeature):
    """Stores the strongest classes and the square roots of their strengths. The others count as zero."""

    name = "attributes"
    graphs = (SUMMARY,)
    arrays = ("res5c.axes",)

    def extract(self, batch: Batch) -> Sequence[bytes]:
        strengths = summary_of(self.orientation.upright(batch)).strengths
        classes = np.argpartition(strengths, -_KEPT, axis=1)[:, -_KEPT:]
        roots = np.sqrt(np.take_along_axis(strengths, classes, 1))
        levels = (roots * 255 + 0.5).astype(np.uint8)
        return as_blobs(np.hstack([classes.astype("<u2").view(np.uint8), levels]))

    def decode(self, blobs: Sequence[bytes]) -> Array:
        """[pictures, classes], from 0 to 1."""
        strengths = np.zeros((len(blobs), _CLASSES), np.float32)
        np.put_along_axis(strengths, *_kept(blobs), axis=1)
        return strengths

    def strength_of_any(self, blobs: Sequence[bytes], classes: Sequence[int]) -> Array:
        """How surely each picture shows at least one of the classes."""
        kept_classes, strengths = _kept(blobs)
        is_wanted = np.isin(np.arange(_CLASSES), classes)[kept_classes]
        return 1 - (1 - strengths * is_wanted).prod(axis=1)
