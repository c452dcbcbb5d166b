"""The decoded pixels themselves, for features that run in the user's own process. They are never stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs, as_rows
from indexer.features.feature import Feature


@dataclass(frozen=True)
class Squares(Feature):
    name = "squares"
    length: int

    @property
    def side(self) -> int:
        return self.length

    def extract(self, batch: Batch) -> Sequence[bytes]:
        return as_blobs(batch.engine.fetch(batch.squares(self.side)))

    def decode(self, blobs: Sequence[bytes]) -> Array:
        return as_rows(blobs).reshape(-1, self.side, self.side, 3).copy()
