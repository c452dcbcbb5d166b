"""Finds a part of an image among the regions of the indexed pictures."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from indexer import boxes
from indexer.arrays import Array, largest, unit
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.region_signs import grid_of, region_signs_space, rough_distances, whitened_cells
from indexer.features.regions import RegionCodes
from indexer.features.tiles import LONG_ASPECT, Tile, Tiles, cell_feature
from indexer.parallel import parallel_map
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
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
# Among more pictures than this, only those with the nearest region signs are scored: a share, and at least so many.
MAX_SCORED_IN_FULL = 4000
CANDIDATE_SHARE = 0.02
LEAST_CANDIDATES = 2000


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

    def __init__(self, store: Store, whole: DescribedImage, cut_out: DescribedImage, part: Part) -> None:
        features = store.features()
        self._store = store
        self._features = features
        self._part = part
        self._feature = features.get(Patches) or features[RegionCodes]
        self._cut_out_feature = cell_feature(features.recipe.transformer)
        self._grid = grid_of(self._feature)
        shares = boxes.cell_shares(boxes.turned(part.area, part.whole.turns), self._grid)
        in_place = unit(shares @ whitened_cells(self._feature, [whole[self._feature]])[0])
        enlarged = unit(whitened_cells(self._cut_out_feature, [cut_out[self._cut_out_feature]])[0].mean(axis=0))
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
        cells = whitened_cells(feature, [tile.blobs[feature.key] for tile in tiles])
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
            return self._best_regions(ids, whitened_cells(self._feature, blobs))

        self._scores = gathered(parallel_map(scored, stored.scan(connection, [self._feature], 64, allowed)))
        self._raise_by_tiles(connection, self._scores, allowed)
        return self._scores._replace(boxes=None)

    def ranking(self, connection: Transaction, allowed: Array | None) -> Callable[[int], Scores]:
        """A list that would use more than a quarter of the candidates is scored in full."""
        total = catalog.count_stored_pictures(connection) if allowed is None else len(allowed)
        in_full = cache(lambda: self.scores(connection, allowed))
        if total <= MAX_SCORED_IN_FULL:
            return in_full().best
        wanted = max(LEAST_CANDIDATES, int(CANDIDATE_SHARE * total))
        likely = self.scores(connection, self._candidates(connection, allowed, wanted))
        return lambda count: (likely if count <= wanted // 4 else in_full()).best(count)

    def _candidates(self, connection: Transaction, allowed: Array | None, count: int) -> Array:
        """Long pictures are always among them, since the part may lie in a tile."""
        index = self._store.indexes.open(region_signs_space(self._feature))
        distances = rough_distances(index.codes, self._vector)
        rows = np.arange(len(index)) if allowed is None else index.rows_of(allowed)
        nearest = index.ids[rows[largest(-distances[rows], count)]]
        candidates = np.union1d(nearest, np.array(catalog.long_pictures(connection, LONG_ASPECT), np.int64))
        return candidates if allowed is None else np.intersect1d(candidates, allowed)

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
