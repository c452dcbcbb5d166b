"""Region codes as they are stored: a cell map from which any box follows, or explicit codes for each box."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import msgspec
import numpy as np

from indexer.arrays import Array, unit
from indexer.boxes import cell_shares, centre_weights, grid_boxes, turned
from indexer.choices import NETWORK_LAYERS
from indexer.errors import LookalikeError
from indexer.features.attribute_whitening import whitened_head
from indexer.features.batch import Batch
from indexer.features.codec import BLOCK_HEADER, as_blobs, as_rows, pack_blocks, pack_cells, unpack_blocks, unpack_cells
from indexer.features.descriptor import stage_means
from indexer.features.orientation import Orientation, UprightFeature
from indexer.features.resnet import SUMMARY, summary_of
from indexer.models.graph import PATCH_GRID, Graph
from indexer.models.learned import learned
from indexer.presets import Recipe
from indexer.runtime.model_cache import resnet_head

CELL_GRID = 7
_CENTRE_WEIGHTS = centre_weights(CELL_GRID)
CROP_SOURCE_SIDE = 512
# Every patch echoes its whole scene. Taking away this share of their mean lets small objects stand out.
_SCENE_SHARE = 0.3


class StoredRegions(msgspec.Struct, array_like=True):
    cells: bytes = b""
    boxes: bytes = b""
    layers: dict[str, bytes] = {}


_decode = msgspec.msgpack.Decoder(StoredRegions).decode


@dataclass(frozen=True, kw_only=True)
class RegionCodes(UprightFeature):
    """Its settings are those of `Recipe`. ResNet-50's cell map is always stored; boxes and layers only if need be."""

    name = "regions"
    arrays = ("res5c.axes", "res4f.axes")
    network: str
    regions: str
    region_count: int
    codes: str
    layers: tuple[str, ...]
    edge_model: str | None
    has_cell_map: bool

    @classmethod
    def of(cls, recipe: Recipe) -> "RegionCodes":
        return cls(**{field.name: getattr(recipe, field.name) for field in fields(cls)})

    @property
    def _box_graph(self) -> Graph:
        return Graph(self.network, "layers" if self.codes == "literal" else "boxes")

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return (SUMMARY,) if self.has_cell_map else (SUMMARY, self._box_graph)

    @property
    def side(self) -> int:
        return SUMMARY.side if self.codes == "shared" and self.regions == "grid" else CROP_SOURCE_SIDE

    def extract(self, batch: Batch) -> Sequence[bytes]:
        upright = self.orientation.upright(batch)
        stored = [StoredRegions(cells) for cells in as_blobs(pack_cells(summary_of(upright).cells))]
        if self.regions != "grid" or not self.has_cell_map:
            for position, picture in enumerate(stored):
                boxes = self._boxes(upright, position)
                picture.boxes = boxes.astype("<f4").tobytes()
                picture.layers = {} if self.has_cell_map else self._layers(upright, position, boxes)
        return [msgspec.msgpack.encode(picture) for picture in stored]

    def _boxes(self, batch: Batch, position: int) -> Array:
        from indexer.features.proposals import propose

        facts = batch.facts[position]
        pixels = batch.engine.fetch(batch.pixels[position])
        return propose(pixels, facts.width / facts.height, self.regions, self.region_count, self.edge_model)

    def _layers(self, batch: Batch, position: int, boxes: Array) -> dict[str, bytes]:
        engine = batch.engine
        graph = self._box_graph
        if self.codes == "literal":
            inputs = [engine.crop(batch.pixels[position], boxes, graph.side)]
        else:
            inputs = [batch.squares(graph.side)[position : position + 1], boxes]
        wanted = [name for name in NETWORK_LAYERS if name in (*self.layers, "fc3")]
        outputs = engine.run(graph, *inputs, outputs=[NETWORK_LAYERS.index(name) for name in wanted])
        return {name: zlib.compress(pack_blocks([codes]).tobytes(), 1) for name, codes in zip(wanted, outputs)}

    def decode(self, blobs: Sequence[bytes]) -> list[StoredRegions]:
        """`Regions` makes codes of these."""
        return [_decode(blob) for blob in blobs]


def cell_map(blobs: Sequence[bytes]) -> tuple[Array, Array]:
    """The mean cell and each cell's difference from it, on the Res5c axes followed by the Res4f axes."""
    return unpack_cells(as_rows([_decode(blob).cells for blob in blobs]), CELL_GRID**2)


class Regions:
    """The region codes of some pictures. Where all share the grid, `boxes` has one row for all."""

    def __init__(
        self,
        recipe: Recipe,
        descriptors: Sequence[bytes],
        regions: Sequence[bytes],
        orientations: Sequence[bytes] = (),
        patches: Array | None = None,
        boxes: Array | None = None,
    ) -> None:
        """Takes the blobs of those three features. Only `shown_box` needs the orientations.

        Decoded `patches` add the layer of that name. `boxes` replace the recipe's, in all pictures.
        """
        self.recipe = recipe
        self.descriptors = descriptors
        self.turns = Orientation().decode(orientations)
        self._blobs = regions
        self._stored = [_decode(blob) for blob in regions]
        self._patches = patches
        if boxes is not None:
            self.boxes = boxes[None]
        elif recipe.regions == "grid":
            self.boxes = grid_boxes(recipe.region_count)[None]
        else:
            self.boxes = np.stack([np.frombuffer(stored.boxes, "<f4").reshape(-1, 4) for stored in self._stored])

    def __len__(self) -> int:
        return len(self._stored)

    def shown_box(self, picture: int, number: int | Array) -> Array:
        """In the picture as it is shown, even if it was turned to be described."""
        return turned(self.boxes[picture % len(self.boxes), number], -self.turns[picture])

    @cached_property
    def differences(self) -> Array:
        """Of each cell from the centre-weighted mean, which the descriptor holds exactly."""
        differences = cell_map(self._blobs)[1]
        differences -= (_CENTRE_WEIGHTS @ differences)[:, None]
        return differences

    @cached_property
    def shares(self) -> Array:
        return cell_shares(self.boxes, CELL_GRID)

    def codes(self, layer: str, temperature: float | None = None) -> Array:
        """[pictures, boxes, width]"""
        if layer == "softmax":
            return _softmax(self.codes("fc3"), temperature or self.recipe.temperature)
        if layer == "patches":
            return self._from_patches()
        if not self.recipe.has_cell_map:
            return self._explicit(layer)
        if layer == "fc3":
            return self._logits(*resnet_head())
        res5c = self._res5c_means(stage_means(self.descriptors)[2], learned("res5c.axes").T)
        return np.maximum(res5c, 0, out=res5c)

    def log_attributes(self) -> Array:
        """The centred logarithm of each box's soft-max, which equals its centred logits. A cell map's is whitened."""
        if self.recipe.has_cell_map:
            return self._logits(*whitened_head())
        logits = self._explicit("fc3")
        return logits - logits.mean(axis=2, keepdims=True)

    def res4f(self) -> Array:
        """[pictures, boxes, width]: each box's mean at the stage before Res5c, from the cell map."""
        axes = learned("res4f.axes").T
        codes = self._box_means(stage_means(self.descriptors)[1], self.differences[..., -len(axes) :], axes)
        return np.maximum(codes, 0, out=codes)

    def _logits(self, weights: Array, on_axes: Array, bias: Array) -> Array:
        """The classifier is linear, so a box's logits are the mean of its cells' logits."""
        return self._res5c_means(stage_means(self.descriptors)[2] @ weights + bias, on_axes)

    def _res5c_means(self, of_picture: Array, of_axes: Array) -> Array:
        return self._box_means(of_picture, self.differences[..., : len(of_axes)], of_axes)

    def _box_means(self, of_picture: Array, differences: Array, of_axes: Array) -> Array:
        """Of a linear function of a stage, given its value for the whole picture and for each stored axis."""
        cells = (differences.reshape(-1, len(of_axes)) @ of_axes).reshape(len(self), CELL_GRID**2, -1)
        cells += of_picture[:, None]
        return self.shares @ cells

    def _from_patches(self) -> Array:
        if self._patches is None:
            raise LookalikeError("only the method carr pools patches")
        patches = self._patches - _SCENE_SHARE * self._patches.mean(axis=1, keepdims=True)
        return unit(cell_shares(self.boxes, PATCH_GRID) @ patches)

    def _explicit(self, layer: str) -> Array:
        if layer not in self._stored[0].layers:
            raise LookalikeError(f"the preset {self.recipe.name} keeps only {', '.join(self._stored[0].layers)}")
        rows = as_rows([zlib.decompress(stored.layers[layer]) for stored in self._stored])
        rows = rows.reshape(len(self) * self.recipe.region_count, -1)
        (codes,) = unpack_blocks(rows, [rows.shape[1] - BLOCK_HEADER])
        return codes.reshape(len(self), self.recipe.region_count, -1)


def _softmax(logits: Array, temperature: float) -> Array:
    logits -= logits.max(axis=-1, keepdims=True)
    logits *= 1 / temperature
    np.exp(logits, out=logits)
    logits *= 1 / logits.sum(axis=-1, keepdims=True)
    return logits


def pictures_per_block(recipe: Recipe) -> int:
    """How many pictures' codes to expand at once; few enough to stay in the processor's cache."""
    return max(1, 1200 // recipe.region_count)
