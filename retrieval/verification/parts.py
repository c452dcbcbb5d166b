"""Verifies a part of one picture in another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.boxes import turned
from indexer.errors import LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.features.tiles import Tile
from retrieval.verification.appearance import Appearance
from retrieval.verification.cells import NO_CELL_MATCH, match_cells
from retrieval.verification.comparison import Comparison
from retrieval.verification.geometry import WHOLE, moved_box
from retrieval.verification.verdicts import FirstStage, Verdict, score_for

# In its place, a part is the same thing if this share of its cells are inliers, and at least this many.
_SURE_SHARE = 0.35
_FEWEST_INLIERS = 20


class Part(NamedTuple):
    whole: Appearance
    # Fractions of the whole, as it is shown.
    area: Array
    # The part described as a picture of its own.
    cut_out: Appearance


def area_of(box: Sequence[int], width: int, height: int) -> Array:
    """From x, y, width and height in pixels to fractions of the image."""
    if len(box) != 4:
        raise LookalikeError(f"a box is four numbers (x, y, width, height), not {len(box)}")
    x, y, box_width, box_height = box
    area = (np.array([x, y, x + box_width, y + box_height]) / (width, height, width, height)).clip(0, 1)
    if not (area[2:] > area[:2]).all():
        raise LookalikeError(f"the box {x},{y},{box_width},{box_height} covers none of the {width}x{height} image")
    return area


def within(frame: Array, box: Array) -> Array:
    """From fractions of a frame to fractions of the picture that the frame lies in."""
    return np.tile(frame[:2], 2) + box * np.tile(frame[2:] - frame[:2], 2)


class PartComparison(Comparison):
    """The part enlarged finds it where it is large. Its cells in their place find it where it is as small."""

    def __init__(
        self, part: Part, other: Appearance, first_stage: FirstStage | None = None, frame: Array = WHOLE
    ) -> None:
        """`frame` is where the other picture lies, if it is a tile of a larger one."""
        super().__init__(part.cut_out, other, first_stage)
        self._part = part
        self._frame = frame
        self._upright_area = turned(part.area, part.whole.turns)
        self._in_place = NO_CELL_MATCH
        self._is_found_in_place = False
        if part.whole.has_local_features and other.has_local_features:
            cells = part.whole.cells.within(self._upright_area)
            if len(cells.numbers) >= _FEWEST_INLIERS:
                self._in_place = match_cells(cells, other.cells)
            needed = max(_SURE_SHARE * len(cells.numbers), _FEWEST_INLIERS)
            self._is_found_in_place = self._in_place.alignment.inliers >= needed

    @property
    def is_same(self) -> bool:
        return self._is_found_in_place or super().is_same

    @property
    def is_possible(self) -> bool:
        """A picture may hold the part, and yet not resemble it at all."""
        return True

    @property
    def log_odds(self) -> float:
        """Of the best region, since the rest of the picture does not matter."""
        return self.likeness

    def _place(self) -> Array | None:
        """Where the whole part lies in the other picture, if geometry tells."""
        if self.copy:
            return moved_box(WHOLE, self.copy.transform)
        if self._is_found_in_place:
            return moved_box(self._upright_area, self._in_place.alignment.transform)
        return moved_box(WHOLE, self.alignment.transform) if self.is_aligned and self.is_same else None

    def verdict(self) -> Verdict:
        match = "copy" if self.copy else "same" if self.is_same else "similar"
        score = score_for(match, self.likeness)
        place = self._place()
        if place is None:
            return Verdict(match, score)
        return Verdict(match, score, self._part.area, within(self._frame, turned(place, -self.second.turns)).clip(0, 1))


def in_tiles(
    part: Part, features: FeatureSet, tiles: Sequence[Tile], first_stage: FirstStage | None = None
) -> PartComparison:
    """The comparison with the tile in which most cells match."""
    comparisons = []
    for tile in tiles:
        appearance = Appearance(features, tile.blobs, tile.width, tile.height)
        comparisons.append(PartComparison(part, appearance, first_stage, np.array(tile.box)))
    return max(comparisons, key=lambda comparison: comparison.cells.support)
