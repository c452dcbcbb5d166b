"""Full ResFeats maps, for the classifiers that need more than the stored descriptors. They are too large to store."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from indexer.arrays import Array
from indexer.choices import STAGES
from indexer.decode.photo import decode
from indexer.features.batch import Batch
from indexer.features.feature import Feature
from indexer.models.graph import Graph
from indexer.runtime.squares import square

AUGMENTED_VIEWS = 16
_CROPS = [
    (left, top, left + 2 / 3, top + 2 / 3)
    for left, top in ((0, 0), (1 / 3, 0), (0, 1 / 3), (1 / 3, 1 / 3), (1 / 6, 1 / 6))
]
_DEGREES = 20


def views_of(image: Image.Image, side: int, augment: bool) -> list[Array]:
    """Augmented: the image, five crops and two rotations, and the mirror image of each."""
    if not augment:
        return [square(image, side)]
    views = []
    for version in (image, ImageOps.mirror(image)):
        views.append(square(version, side))
        views += [square(version, side, crop) for crop in _CROPS]
        views += [square(version.rotate(angle, Image.Resampling.BILINEAR), side) for angle in (_DEGREES, -_DEGREES)]
    return views


def _as_npy(maps: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, maps)
    return buffer.getvalue()


@dataclass(frozen=True)
class Maps(Feature):
    name = "maps"
    # It decodes the pictures itself, at a size that leaves room for crops.
    side = 0
    network: str
    stage: str
    augment: bool = False

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return (Graph(self.network, "maps"),)

    def extract(self, batch: Batch) -> Sequence[bytes]:
        engine = batch.engine
        (graph,) = self.graphs
        views = []
        for source in batch.sources:
            views += views_of(decode(source, 2 * graph.side).image, graph.side, self.augment)
        (maps,) = engine.run(graph, engine.put(np.stack(views)), outputs=[STAGES.index(self.stage)])
        return [_as_npy(of_picture) for of_picture in np.split(maps.astype(np.float16), len(batch))]

    def decode(self, blobs: Sequence[bytes]) -> Array:
        """float16 [views, channels, rows, columns], each picture's views together."""
        return np.concatenate([np.load(io.BytesIO(blob)) for blob in blobs])
