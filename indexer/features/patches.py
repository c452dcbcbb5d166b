"""DINOv2's patches, averaged into an 8x8 map on fixed axes."""

from collections.abc import Sequence
from dataclasses import dataclass

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs, as_rows, pack_cells, unpack_cells
from indexer.features.orientation import UprightFeature
from indexer.models.graph import PATCH_GRID, Graph


@dataclass(frozen=True)
class Patches(UprightFeature):
    name = "patches"

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return self.orientation.graphs[:1]

    @property
    def arrays(self) -> tuple[str, ...]:
        return (f"{self.transformer}.patches",)

    def extract(self, batch: Batch) -> Sequence[bytes]:
        return as_blobs(pack_cells(self.orientation.upright_tokens(batch).cells))

    def decode(self, blobs: Sequence[bytes]) -> Array:
        """[pictures, cells, axes], centred and half whitened."""
        mean, cells = unpack_cells(as_rows(blobs), PATCH_GRID**2)
        cells += mean[:, None]
        return cells
