"""Finds a picture's possible copies in a crowd, such as a thousand invoices from one template.

Their fingerprints are all alike. So each file is opened once for a finer sketch, and only the files with the closest
sketches are compared.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from PIL import Image

from indexer.arrays import Array, largest
from retrieval.duplicates.orientations import best_orientation

_SIDE = 128
_PROJECTED_WIDTH = 256
_SHORTLIST = 16
_COMPARED = 2
# In levels of 255.
_MAX_SKETCH_ERROR = 24


def sketch_of(grey: Array) -> bytes:
    small = Image.fromarray(grey).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    return zlib.compress(small.tobytes())


class Crowd:
    def __init__(self, sketches: Sequence[bytes]) -> None:
        squares = [np.frombuffer(zlib.decompress(sketch), np.uint8).reshape(_SIDE, _SIDE) for sketch in sketches]
        self._sketches = np.stack([best_orientation(square, squares[0]).apply(square).ravel() for square in squares])
        # A random projection keeps distances, and makes them cheap.
        axes = np.random.default_rng(0).standard_normal((_SIDE**2, _PROJECTED_WIDTH), dtype=np.float32)
        centre = self._sketches.mean(axis=0, dtype=np.float32)
        blocks = np.array_split(self._sketches, len(squares) // 256 + 1)
        self._points = np.vstack([(block - centre) @ axes for block in blocks])
        self._half_norms = np.square(self._points).sum(axis=1) / 2

    def closest(self, row: int, among: Array, shorter_side: int) -> list[int]:
        """Of the rows where `among` is true, the few that may be copies of `row`, a picture with this shorter side."""
        closeness = np.where(among, self._points @ self._points[row] - self._half_norms, -np.inf)
        shortlist = largest(closeness, _SHORTLIST)
        shortlist = shortlist[among[shortlist]]
        differences = self._sketches[shortlist].astype(np.float32) - self._sketches[row]
        order = np.argsort(np.square(differences).sum(axis=1), kind="stable")
        # A thumbnail's sketch is softer than its original's, so no limit holds for it.
        if shorter_side >= 2 * _SIDE:
            order = order[np.abs(differences[order]).max(axis=1, initial=0) <= _MAX_SKETCH_ERROR]
        return shortlist[order[:_COMPARED]].tolist()
