"""The signs of a few fixed regions of each picture: so compact that a search by box scans them all in a moment."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from indexer.arrays import Array
from indexer.boxes import cell_shares
from indexer.features.feature import Space
from indexer.features.patches import Patches
from indexer.features.regions import CELL_GRID, RegionCodes, cell_map
from indexer.models.graph import PATCH_GRID
from indexer.models.learned import learned, learned_digest

_BLOCK = 512


def _squares(side: float, a_row: int) -> list[tuple[float, ...]]:
    starts = np.linspace(0, 1 - side, a_row).tolist()
    return [(left, top, left + side, top + side) for left, top in product(starts, repeat=2)]


# The whole picture, nine overlapping quarters, and sixteen sixteenths.
_REGIONS = np.array(_squares(1, 1) + _squares(1 / 2, 3) + _squares(1 / 4, 4), np.float32)


def grid_of(feature: Patches | RegionCodes) -> int:
    return PATCH_GRID if isinstance(feature, Patches) else CELL_GRID


def whitened_cells(feature: Patches | RegionCodes, blobs: Sequence[bytes]) -> Array:
    """[pictures, cells, axes], centred and half whitened."""
    if isinstance(feature, Patches):
        return feature.decode(blobs)
    mean, cells = cell_map(blobs)
    origin = np.concatenate([learned("res5c.origin"), learned("res4f.origin")])
    spread = np.concatenate([learned("res5c.spread"), learned("res4f.spread")])
    cells += (mean - origin)[:, None]
    cells *= spread**-0.5
    return cells


def region_signs_space(feature: Patches | RegionCodes) -> Space:
    def codes(blobs: Sequence[bytes]) -> Array:
        regions = cell_shares(_REGIONS, grid_of(feature)) @ whitened_cells(feature, blobs)
        return np.packbits(regions > 0, axis=2).reshape(len(blobs), -1)

    settings = (_REGIONS.tolist(), learned_digest("res5c"), learned_digest("res4f"))
    return Space("region-signs", (feature,), codes, settings, block=64, whitened=False, coded=True)


def rough_distances(codes: Array, vector: Array) -> Array:
    """From the vector to each picture's nearest region: signs that differ, counted thrice where the vector is large."""
    signs = np.tile(np.packbits(vector > 0).view(np.uint64), len(_REGIONS))
    large = np.tile(np.packbits(np.abs(vector) > np.median(np.abs(vector))).view(np.uint64), len(_REGIONS))
    distances = np.empty(len(codes), np.float32)
    words = np.ones(len(signs) // len(_REGIONS), np.float32)
    for start in range(0, len(codes), _BLOCK):
        differing = codes[start : start + _BLOCK].view(np.uint64) ^ signs
        counts = np.bitwise_count(differing) + 2 * np.bitwise_count(differing & large)
        by_region = counts.astype(np.float32).reshape(-1, len(words)) @ words
        distances[start : start + _BLOCK] = by_region.reshape(-1, len(_REGIONS)).min(axis=1)
    return distances
