"""What geometric verification compares: a binary descriptor for each cell of Res3d, tints, and a grey miniature."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.features.orientation import UprightFeature
from indexer.features.resnet import SUMMARY, summary_of
from indexer.models.graph import LOCAL_GRID

BITS = 112
_CODE_BYTES = LOCAL_GRID**2 * BITS // 8
_TINT_GRID = LOCAL_GRID // 2
_TINT_BYTES = 2 * _TINT_GRID**2
_TINT_SCALE = 48
# Keeps the noise of dark pixels from counting as colour.
_DARK = 20
_MINIATURE_QUALITY = 30

# ResNet centres each cell on the first of its pixels.
_STEPS = np.arange(LOCAL_GRID, dtype=np.float32) / LOCAL_GRID + 0.5 / SUMMARY.side
# [cells, 2]: x and y as fractions of the picture.
CELL_CENTRES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=2).reshape(-1, 2)


class StoredLocal(NamedTuple):
    # uint8 [cells, BITS / 8], compared by Hamming distance.
    codes: Array
    # [cells, 2]: the logarithms of red and of blue over green, which brightness leaves alone.
    tints: Array
    # A JPEG of the square that the network saw.
    miniature: bytes


def _tints_and_miniature(square: Array) -> bytes:
    from PIL import Image

    image = Image.fromarray(square)
    levels = np.log(np.asarray(image.reduce(image.width // _TINT_GRID), np.float32) + _DARK)
    tints = (levels[..., ::2] - levels[..., 1:2]) * _TINT_SCALE
    miniature = io.BytesIO()
    image.convert("L").save(miniature, "JPEG", quality=_MINIATURE_QUALITY, optimize=True)
    return tints.round().astype(np.int8).tobytes() + miniature.getvalue()


def _decoded(blob: bytes) -> StoredLocal:
    codes = np.frombuffer(blob, np.uint8, _CODE_BYTES).reshape(LOCAL_GRID**2, -1)
    tints = np.frombuffer(blob, np.int8, _TINT_BYTES, _CODE_BYTES).reshape(_TINT_GRID, _TINT_GRID, 2)
    of_cells = tints.repeat(2, axis=0).repeat(2, axis=1).reshape(-1, 2) / np.float32(_TINT_SCALE)
    return StoredLocal(codes, of_cells, blob[_CODE_BYTES + _TINT_BYTES :])


@dataclass(frozen=True)
class LocalFeatures(UprightFeature):
    name = "local"
    graphs = (SUMMARY,)
    arrays = ("local",)

    def extract(self, batch: Batch) -> Sequence[bytes]:
        upright = self.orientation.upright(batch)
        codes = np.packbits(summary_of(upright).local > 0, axis=2)
        squares = upright.engine.fetch(upright.squares(SUMMARY.side))
        return [code.tobytes() + _tints_and_miniature(square) for code, square in zip(codes, squares)]

    def decode(self, blobs: Sequence[bytes]) -> list[StoredLocal]:
        return [_decoded(blob) for blob in blobs]
