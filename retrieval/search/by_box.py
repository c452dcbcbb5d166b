"""Finds a part of an image among the regions of the indexed pictures."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from indexer import boxes
from indexer.arrays import Array, unit
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.regions import CELL_GRID, RegionCodes, cell_map
from indexer.features.tiles import Tile, Tiles, cell_feature
from indexer.models.graph import PATCH_GRID
from indexer.models.learned import learned
from indexer.parallel import parallel_map
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from retrieval.describer import DescribedImage
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.scores import Scores, gathered
from retrieval.search.verified import SHORTLIST
from retrieval.verification.appearance import Appearance
from retrieval.verification.parts import Part, PartComparison, in_tiles, within
from retrieval.verification.shortlist import look_closer_at_the_best
from retrieval.verification.verdicts import FirstStage, Verdict

# The middle of an object matches best, but the box should show all of it.
_SIZE_PREFERENCE = 0.1
_VERIFIED_TILES = 3


def _cells(feature: Feature, blobs: Sequence[bytes]) -> Array:
    """[pictures, cells, axes], centred and half whitened."""
    if isinstance(feature, Patches):
        return feature.decode(blobs)
    mean, cells = cell_map(blobs)
    origin = np.concatenate([learned("res5c.origin"), learned("res4f.origin")])
    spread = np.concatenate([learned("res5c.spread"), learned("res4f.spread")])
    cells += (mean - origin)[:, None]
    cells *= spread**-0.5
    return cells


@cache
def _regions(grid: int) -> tuple[Array, Array]:
    """The squares of whole cells and the boxes one cell off square, with their shares of each cell."""
    count = sum((grid - side + 1) ** 2 + 2 * (grid - side + 1) * (grid - side) for side in range(1, grid + 1))
    found = boxes.grid_boxes(count, grid)
    return found, boxes.cell_shares(found, grid)


class _Tiled(NamedTuple):
    """A long picture that has its best region in a tile."""

    # That region, as the picture is shown.
    box: Array
    # Those that are most like the part.
    tiles: list[Tile]


class BoxCriterion(Criterion):
    """Asks for the part as it looks in its place, joined with the part cut out and enlarged. It is its own judge."""

    shortlist = SHORTLIST

    def __init__(self, features: FeatureSet, whole: DescribedImage, cut_out: DescribedImage, part: Part) -> None:
        self._features = features
        self._part = part
        self._feature = features.get(Patches) or features[RegionCodes]
        self._cut_out_feature = cell_feature(features.recipe.transformer)
        self._grid = PATCH_GRID if isinstance(self._feature, Patches) else CELL_GRID
        shares = boxes.cell_shares(boxes.turned(part.area, part.whole.turns), self._grid)
        in_place = unit(shares @ _cells(self._feature, [whole[self._feature]])[0])
        enlarged = unit(_cells(self._cut_out_feature, [cut_out[self._cut_out_feature]])[0].mean(axis=0))
        # A part that is a sliver of a panorama fills less than a cell in its place.
        is_sliver = (part.area[2:] - part.area[:2]).min() < 1 / self._grid
        self._vector = enlarged if is_sliver else unit(in_place + enlarged)
        self._scores = gathered([])
        self._in_tiles: dict[int, _Tiled] = {}
        self._verified_boxes: dict[int, Array] = {}

    def _best_regions(self, ids: Array, cells: Array) -> Scores:
        regions, shares = _regions(self._grid)
        # A region's squared length follows from its cells' products, so no region vector is ever formed.
        products = (cells @ cells.transpose(0, 2, 1)).reshape(-1, shares.shape[1])
        lengths = np.einsum("pcb,bc->pb", (products @ shares.T).reshape(len(ids), -1, len(shares)), shares)
        cosines = (cells @ self._vector) @ shares.T / np.sqrt(lengths.clip(1e-12))
        preferred = (cosines * boxes.areas(regions) ** _SIZE_PREFERENCE).argmax(axis=1)
        return Scores(ids, cosines.max(axis=1), regions[preferred])

    def _best_tile(self, tiles: list[Tile]) -> tuple[float, _Tiled]:
        feature = self._cut_out_feature
        cells = _cells(feature, [tile.blobs[feature.key] for tile in tiles])
        best = self._best_regions(np.arange(len(tiles)), cells).best(_VERIFIED_TILES)
        assert best.boxes is not None
        best_tiles = [tiles[number] for number in best.ids]
        orientation = self._features[Orientation]
        (turns,) = orientation.decode([best_tiles[0].blobs[orientation.key]])
        box = within(np.array(best_tiles[0].box), boxes.turned(best.boxes[0], -turns))
        return best.values[0], _Tiled(box, best_tiles)

    def _raise_by_tiles(self, connection: Transaction, scores: Scores, allowed: Array | None) -> None:
        feature = self._features.get(Tiles)
        if feature is None:
            return
        for ids, (blobs,) in stored.scan(connection, [feature], 256, allowed):
            for picture, tiles in zip(ids.tolist(), feature.decode(blobs)):
                if not tiles:
                    continue
                cosine, place = self._best_tile(tiles)
                is_picture = scores.ids == picture
                if (cosine > scores.values[is_picture]).any():
                    scores.values[is_picture] = cosine
                    self._in_tiles[picture] = place

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        """The cosine of each picture's best region. `details` gives the boxes."""

        def scored(block: stored.Block) -> Scores:
            ids, (blobs,) = block
            return self._best_regions(ids, _cells(self._feature, blobs))

        self._scores = gathered(parallel_map(scored, stored.scan(connection, [self._feature], 64, allowed)))
        self._raise_by_tiles(connection, self._scores, allowed)
        return self._scores._replace(boxes=None)

    def verdicts(self, candidates: Mapping[int, Appearance], likeness: Mapping[int, float]) -> dict[int, Verdict]:
        comparisons = {}
        for picture, candidate in candidates.items():
            first_stage = FirstStage(likeness[picture])
            if picture in self._in_tiles:
                comparisons[picture] = in_tiles(self._part, self._features, self._in_tiles[picture].tiles, first_stage)
            else:
                comparisons[picture] = PartComparison(self._part, candidate, first_stage)
        look_closer_at_the_best(list(comparisons.values()))
        verdicts = {picture: comparison.verdict() for picture, comparison in comparisons.items()}
        for picture, verdict in verdicts.items():
            if verdict.other_box is not None:
                self._verified_boxes[picture] = verdict.other_box
        return verdicts

    def unjudged_strengths(self, likeness: Array) -> Array:
        return likeness.clip(0, 1)

    def _shown_box(self, connection: Transaction, picture: int) -> Array:
        if picture in self._verified_boxes:
            return self._verified_boxes[picture]
        if picture in self._in_tiles:
            return self._in_tiles[picture].box
        assert self._scores.boxes is not None
        (box,) = self._scores.boxes[self._scores.ids == picture]
        orientation = self._features[Orientation]
        (turns,) = orientation.decode([stored.blobs_of(connection, orientation, [picture])[picture]])
        return boxes.turned(box, -turns)

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        row = catalog.picture_rows(connection, [picture])[picture]
        return {"box": boxes.in_pixels(self._shown_box(connection, picture), row.width, row.height)}
