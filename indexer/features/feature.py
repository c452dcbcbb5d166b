"""What every feature is: something computed for each picture, stored as bytes, and perhaps searched."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from indexer.arrays import Array, unit
from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.features.batch import Batch
from indexer.features.codec import BLOCK_HEADER, as_blobs, as_rows, pack_blocks, unpack_blocks
from indexer.models.graph import Graph
from indexer.models.learned import learned_digest


class Feature(ABC):
    """Lookalike's own features are frozen dataclasses, whose fields are their settings."""

    name: ClassVar[str]
    # Raised whenever `extract` changes. Stored blobs of another version are computed again.
    version: ClassVar[int] = 1

    @property
    def graphs(self) -> tuple[Graph, ...]:
        """The networks that `extract` runs."""
        return ()

    @property
    def arrays(self) -> tuple[str, ...]:
        """The shipped arrays that the blobs depend on, by the start of their names."""
        return ()

    @property
    def side(self) -> int:
        """Of the squares that it needs. With 0 it reads only `batch.sources`, and nothing is decoded for it."""
        return max((graph.side for graph in self.graphs), default=0)

    def inputs(self) -> list[object]:
        """Everything that decides what a picture's blob is."""
        settings: dict[str, Any] = dataclasses.asdict(self) if dataclasses.is_dataclass(self) else {}
        weights = [graph.weights_key for graph in self.graphs]
        return [self.version, settings, weights, [learned_digest(name) for name in self.arrays]]

    @cached_property
    def key(self) -> str:
        """Files the stored blobs, so that those of two versions never meet."""
        return f"{self.name}/{short_digest(*self.inputs())}"

    def prepare(self) -> None:  # noqa: B027
        """Runs when the feature is added to a collection. It fetches what searches need, or says what is missing."""

    @abstractmethod
    def extract(self, batch: Batch) -> Sequence[bytes]:
        """One blob for each picture of the batch."""

    @abstractmethod
    def decode(self, blobs: Sequence[bytes]) -> Any:
        """What the blobs of some pictures hold."""

    def spaces(self) -> "list[Space]":
        """The ways in which pictures can be ranked by it."""
        return []


class Space(NamedTuple):
    """Unit vectors that follow from stored features. Each space that is searched has a derived index."""

    name: str
    features: tuple[Feature, ...]
    # Takes the blobs of each feature.
    vectors: Callable[..., Array]
    # Whatever else the vectors depend on: weights, options, digests of arrays.
    settings: object = ()
    # How many pictures to expand at once.
    block: int = 512
    whitened: bool = True
    # Whether a large index probes the nearest clusters. If not, it scans compressed copies of all its vectors.
    clustered: bool = True
    # Whether `vectors` gives rows of uint8, which the index keeps as they are, in `codes`. Not whitened, then.
    coded: bool = False

    @property
    def key(self) -> str:
        """Names its index, so that an index never holds vectors of two kinds."""
        keys = [feature.key for feature in self.features]
        return f"{self.name}-{short_digest(keys, self.settings, self.whitened)}"


class VectorFeature(Feature):
    """One vector a picture, searched under the feature's name."""

    @property
    def side(self) -> int:
        return super().side or 224

    def embed(self, squares: Array) -> Array:
        """From upright RGB pictures, uint8 [pictures, side, side, 3], to [pictures, width]. Not needed with a graph."""
        raise NotImplementedError(f"{type(self).__name__} needs a method embed, or a graph")

    def extract(self, batch: Batch) -> Sequence[bytes]:
        if self.graphs:
            vectors = batch.run(self.graphs[0])[0]
        else:
            vectors = self.embed(batch.engine.fetch(batch.squares(self.side)))
        vectors = np.asarray(vectors, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(batch):
            raise LookalikeError(
                f"the feature {self.name} must give one vector a picture, not the shape {vectors.shape}"
            )
        return as_blobs(pack_blocks([unit(vectors)]))

    def decode(self, blobs: Sequence[bytes]) -> Array:
        rows = as_rows(blobs)
        return unit(unpack_blocks(rows, [rows.shape[1] - BLOCK_HEADER])[0])

    def spaces(self) -> list[Space]:
        return [Space(self.name, (self,), self.decode)]
