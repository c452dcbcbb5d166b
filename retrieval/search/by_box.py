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
from retrieval.verification.geometry import WHOLE
from retrieval.verification.parts import Part, PartComparison, within
from retrieval.verification.shortlist import look_closer_at_the_best
from retrieval.verification.verdicts import FirstStage, Verdict

# The middle of an object matches best, but the box should show all of it.
_SIZE_PREFERENCE = 0.1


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


class _Place(NamedTuple):
    """Where a picture is most like the part."""

    # As the picture is shown.
    box: Array
    tile: Tile | None = None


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
        self._in_tiles: dict[int, _Place] = {}
        self._verified_boxes: dict[int, Array] = {}

    def _best_regions(self, ids: Array, cells: Array) -> Scores:
        regions, shares = _regions(self._grid)
        # A region's squared length follows from its cells' products, so no region vector is ever formed.
        products = (cells @ cells.transpose(0, 2, 1)).reshape(-1, shares.shape[1])
        lengths = np.einsum("pcb,bc->pb", (products @ shares.T).reshape(len(ids), -1, len(shares)), shares)
        cosines = (cells @ self._vector) @ shares.T / np.sqrt(lengths.clip(1e-12))
        preferred = (cosines * boxes.areas(regions) ** _SIZE_PREFERENCE).argmax(axis=1)
        return Scores(ids, cosines.max(axis=1), regions[preferred])

    def _best_tile(self, tiles: list[Tile]) -> tuple[float, _Place]:
        feature = self._cut_out_feature
        cells = _cells(feature, [tile.blobs[feature.key] for tile in tiles])
        (number,), (cosine,), found = self._best_regions(np.arange(len(tiles)), cells).best(1)
        assert found is not None
        tile = tiles[number]
        orientation = self._features[Orientation]
        (turns,) = orientation.decode([tile.blobs[orientation.key]])
        return cosine, _Place(within(np.array(tile.box), boxes.turned(found[0], -turns)), tile)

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
        """Verifies the part in each picture, or in its best tile."""
        comparisons = {}
        frames = {}
        for picture, candidate in candidates.items():
            tile = self._in_tiles[picture].tile if picture in self._in_tiles else None
            if tile:
                candidate = Appearance(self._features, tile.blobs, tile.width, tile.height)
            frames[picture] = np.array(tile.box) if tile else WHOLE
            comparisons[picture] = PartComparison(self._part, candidate, FirstStage(likeness[picture]))
        look_closer_at_the_best(list(comparisons.values()))
        verdicts = {picture: comparison.verdict() for picture, comparison in comparisons.items()}
        for picture, verdict in verdicts.items():
            if verdict.other_box is not None:
                self._verified_boxes[picture] = within(frames[picture], verdict.other_box)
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
