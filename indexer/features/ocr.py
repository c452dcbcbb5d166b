"""The lines of text that are written in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from indexer.errors import require_extra
from indexer.features.batch import Batch
from indexer.features.feature import Feature
from indexer.ocr.lines import Line


@dataclass(frozen=True)
class Ocr(Feature):
    """Its networks are RapidOCR's, and run on the CPU whatever the device."""

    name = "ocr"
    side = 224

    def prepare(self) -> None:
        require_extra("rapidocr", "ocr", "reading written words")

    def extract(self, batch: Batch) -> Sequence[bytes]:
        from indexer.ocr.reader import shared_reader
        from indexer.parallel import parallel_map

        reader = shared_reader()
        squares = batch.engine.fetch(batch.squares(self.side))

        def read(position: int) -> bytes:
            lines = reader.read(batch.sources[position], batch.facts[position], squares[position])
            return msgspec.msgpack.encode(lines)

        if len(batch) == 1:
            return [read(0)]
        # A GPU's batches are large, and would keep one core busy for minutes.
        return list(parallel_map(read, range(len(batch))))

    def decode(self, blobs: Sequence[bytes]) -> list[list[Line]]:
        return [msgspec.msgpack.decode(blob, type=list[Line]) for blob in blobs]
