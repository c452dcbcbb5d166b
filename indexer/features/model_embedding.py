"""The embedding by a user's timm model, which is joined to the ResFeats in place of DINOv2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Space, VectorFeature
from indexer.models.graph import Graph
from indexer.models.zoo import Network

# Against ResFeats of length one: the share that DINOv2-S has in the preset `balanced`.
_WEIGHT = 1.57


@dataclass(frozen=True)
class ModelEmbedding(VectorFeature):
    name = "model"
    model: Network

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return (Graph(str(self.model.architecture), "embedding", self.model),)

    def inputs(self) -> list[object]:
        """Where the weights lie makes no difference."""
        return [self.version, self.graphs[0].weights_key]

    def spaces(self) -> list[Space]:
        descriptor = Descriptor()
        (resfeats,) = descriptor.spaces()

        def joined(descriptor_blobs: Sequence[bytes], own_blobs: Sequence[bytes]) -> Array:
            return unit(np.hstack([resfeats.vectors(descriptor_blobs), _WEIGHT * self.decode(own_blobs)]))

        return [Space("joined", (descriptor, self), joined, (resfeats.key, _WEIGHT)), *super().spaces()]
