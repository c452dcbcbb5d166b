"""Region codes as they are stored: a cell map from which any box follows, or explicit codes for each box."""

import zlib
from collections.abc import Sequence
from functools import cache, cached_property

import msgspec
import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.boxes import cell_shares, centre_weights, grid_boxes, turned
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks, unpack_cells
from indexer.features.descriptor import stage_means
from indexer.features.learned import learned
from indexer.features.model_cache import resnet_head
from indexer.presets import Recipe

CELL_GRID = 7
_CENTRE_WEIGHTS = centre_weights(CELL_GRID)


class StoredRegions(msgspec.Struct, array_like=True):
    # Quarter turns, anticlockwise, that stood the picture upright before it was described.
    turns: int
    cells: bytes = b""
    boxes: bytes = b""
    layers: dict[str, bytes] = {}


_decode = msgspec.msgpack.Decoder(StoredRegions).decode


def pack_regions(turns: int, cells: bytes, boxes: Array | None, layers: dict[str, Array]) -> bytes:
    packed = {name: zlib.compress(pack_blocks([codes]).tobytes(), 1) for name, codes in layers.items()}
    return msgspec.msgpack.encode(
        StoredRegions(turns, cells, b"" if boxes is None else boxes.astype("<f4").tobytes(), packed)
    )


def turns_of(blob: bytes) -> int:
    return _decode(blob).turns


def cell_map(blobs: Sequence[bytes]) -> tuple[Array, Array]:
    """The mean cell and each cell's difference from it, on the Res5c axes followed by the Res4f axes."""
    return unpack_cells(as_rows([_decode(blob).cells for blob in blobs]), CELL_GRID**2)


@cache
def _grid_shares(count: int) -> Array:
    return cell_shares(grid_boxes(count)[None], CELL_GRID)


class Regions:
    """The region codes of some pictures. Where all share the grid, `boxes` has one row for all."""

    def __init__(self, recipe: Recipe, descriptors: Sequence[bytes], regions: Sequence[bytes]) -> None:
        self.recipe = recipe
        self.descriptors, self._blobs = descriptors, regions
        self._stored = [_decode(blob) for blob in regions]
        self.turns = [stored.turns for stored in self._stored]
        if recipe.regions == "grid":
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
        if self.recipe.regions == "grid":
            return _grid_shares(self.recipe.region_count)
        return cell_shares(self.boxes, CELL_GRID)

    def codes(self, layer: str, temperature: float | None = None) -> Array:
        """[pictures, boxes, width]"""
        if layer == "softmax":
            return _softmax(self.codes("fc3"), temperature or self.recipe.temperature)
        return self._from_cells(layer) if self.recipe.has_cell_map else self._explicit(layer)

    def _from_cells(self, layer: str) -> Array:
        mean, axes, bias = stage_means(self.descriptors)[2], learned("res5c.axes").T, 0
        if layer == "fc3":  # The classifier is linear, so a box's logits are the mean of its cells' logits.
            weights, axes, bias = resnet_head()  # type: ignore[assignment]
            mean = mean @ weights
        differences = self.differences[..., : len(axes)]
        cells = (differences.reshape(-1, len(axes)) @ axes).reshape(len(self), CELL_GRID**2, -1)
        cells += (mean + bias)[:, None]
        codes = self.shares @ cells
        return codes if layer == "fc3" else np.maximum(codes, 0, out=codes)

    def _explicit(self, layer: str) -> Array:
        if layer not in self._stored[0].layers:
            raise LookalikeError(f"the preset {self.recipe.name} keeps only {', '.join(self._stored[0].layers)}")
        rows = as_rows([zlib.decompress(stored.layers[layer]) for stored in self._stored])
        rows = rows.reshape(len(self) * self.recipe.region_count, -1)
        return unpack_blocks(rows, [rows.shape[1] - 8])[0].reshape(len(self), self.recipe.region_count, -1)


def _softmax(logits: Array, temperature: float) -> Array:
    logits -= logits.max(axis=-1, keepdims=True)
    logits *= 1 / temperature
    np.exp(logits, out=logits)
    logits *= 1 / logits.sum(axis=-1, keepdims=True)
    return logits


def pictures_per_block(recipe: Recipe) -> int:
    """How many pictures' codes to expand at once; few enough to stay in the processor's cache."""
    return max(1, 1200 // recipe.region_count)
