"""The dates and position that a picture's file holds. No pixel is decoded for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from indexer.features.batch import Batch
from indexer.features.feature import Feature
from indexer.metadata.clues import Embedded


@dataclass(frozen=True)
class Metadata(Feature):
    name = "metadata"

    def extract(self, batch: Batch) -> Sequence[bytes]:
        from indexer.metadata.embedded import read_embedded

        return [msgspec.msgpack.encode(read_embedded(source)) for source in batch.sources]

    def decode(self, blobs: Sequence[bytes]) -> list[Embedded]:
        return [msgspec.msgpack.decode(blob, type=Embedded) for blob in blobs]
