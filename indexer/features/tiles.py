"""Overlapping tiles of panoramas and long screenshots, which show too little when squeezed into one square."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from indexer.decode.photo import Facts, decode
from indexer.decode.source import Source
from indexer.features.batch import Batch
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature
from indexer.features.local import LocalFeatures
from indexer.features.orientation import UprightFeature
from indexer.features.patches import Patches
from indexer.features.regions import RegionCodes
from indexer.features.resnet import SUMMARY
from indexer.models.graph import Graph
from indexer.presets import PRESETS
from indexer.runtime.engine import Engine
from indexer.runtime.squares import square

# Just above the screens of phones.
LONG_ASPECT = 2.4
_TILE_ASPECT = 4 / 3
_STRIDE = 0.6
# A picture that would need more gets longer tiles.
_MOST_TILES = 32

Fractions = tuple[float, float, float, float]


class Tile(msgspec.Struct, array_like=True):
    """A part of a picture, described as a picture of its own."""

    # In the picture as it is shown.
    box: Fractions
    width: int
    height: int
    # By the key of each feature.
    blobs: dict[str, bytes]


def tile_boxes(width: int, height: int) -> list[Fractions]:
    """None for a picture of ordinary shape."""
    aspect = max(width, height) / min(width, height)
    if aspect < LONG_ASPECT:
        return []
    length = max(_TILE_ASPECT / aspect, 1 / (1 + _STRIDE * (_MOST_TILES - 1)))
    count = min(1 + math.ceil((1 - length) / (_STRIDE * length)), _MOST_TILES)
    spans = [(start, min(start + length, 1.0)) for start in np.linspace(0, 1 - length, count).tolist()]
    return [(start, 0, end, 1) if width > height else (0, start, 1, end) for start, end in spans]


def cell_feature(transformer: str | None) -> Patches | RegionCodes:
    """The map of cells in which a search by box looks."""
    return Patches(transformer) if transformer else RegionCodes.of(PRESETS["fast"])


@dataclass(frozen=True)
class Tiles(UprightFeature):
    name = "tiles"

    @property
    def of_each_tile(self) -> list[Feature]:
        transformer = self.transformer
        return [self.orientation, Descriptor(transformer), cell_feature(transformer), LocalFeatures(transformer)]

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return (SUMMARY, *self.orientation.graphs)

    def inputs(self) -> list[object]:
        return [self.version, [feature.key for feature in self.of_each_tile]]

    def extract(self, batch: Batch) -> Sequence[bytes]:
        tiled = [self._tiles_of(batch.engine, source, facts) for source, facts in zip(batch.sources, batch.facts)]
        return [msgspec.msgpack.encode(tiles) for tiles in tiled]

    def _tiles_of(self, engine: Engine, source: Source, facts: Facts) -> list[Tile]:
        boxes = tile_boxes(facts.width, facts.height)
        # A strip a few pixels thick has no parts worth finding.
        if not boxes or min(facts.width, facts.height) < self.side / 4:
            return []
        left, top, right, bottom = boxes[0]
        width = round(facts.width * (right - left))
        height = round(facts.height * (bottom - top))
        image = decode(source, self.side).image
        pixels = engine.put(np.stack([square(image, self.side, box) for box in boxes]))
        batch = Batch(engine, [source] * len(boxes), pixels, [facts._replace(width=width, height=height)] * len(boxes))
        tiles = [Tile(box, width, height, {}) for box in boxes]
        for feature in self.of_each_tile:
            for tile, blob in zip(tiles, feature.extract(batch)):
                tile.blobs[feature.key] = blob
        return tiles

    def decode(self, blobs: Sequence[bytes]) -> list[list[Tile]]:
        return [msgspec.msgpack.decode(blob, type=list[Tile]) for blob in blobs]
