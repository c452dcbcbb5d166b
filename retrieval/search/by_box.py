"""Finds a part of an image among the regions of the indexed pictures."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer import boxes
from indexer.arrays import Array, unit
from indexer.errors import LookalikeError
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.regions import CELL_GRID, RegionCodes, cell_map
from indexer.models.graph import PATCH_GRID
from indexer.models.learned import learned
from indexer.parallel import parallel_map
from indexer.presets import PRESETS
from indexer.store import features as stored
from indexer.store.database import Transaction
from retrieval.describer import DescribedImage, Describer
from retrieval.images import ImageInput
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.scores import Scores, gathered

# The middle of an object matches best, but the box should show all of it.
_SIZE_PREFERENCE = 0.1


def _cells(feature: Feature, blobs: Sequence[bytes]) -> Array:
    """[pictures, cells, axes], centred and half whitened."""
    if isinstance(feature, Patches):
        return feature.decode(blobs)
    mean, cells = cell_map(blobs)
    origin, spread = (
        np.concatenate([learned(f"res5c.{name}"), learned(f"res4f.{name}")]) for name in ("origin", "spread")
    )
    cells += (mean - origin)[:, None]
    cells *= spread**-0.5
    return cells


@cache
def _candidates(grid: int) -> tuple[Array, Array]:
    """The squares of whole cells and the boxes one cell off square, with their shares of each cell."""
    count = sum((grid - side + 1) ** 2 + 2 * (grid - side + 1) * (grid - side) for side in range(1, grid + 1))
    found = boxes.grid_boxes(count, grid)
    return found, boxes.cell_shares(found, grid)


def _as_fractions(box: Sequence[int], subject: DescribedImage) -> Array:
    x, y, width, height = box
    area = (np.array([x, y, x + width, y + height]) / ((subject.width, subject.height) * 2)).clip(0, 1)
    if width <= 0 or height <= 0 or (area[2:] <= area[:2]).any():
        raise LookalikeError(
            f"the box {x},{y},{width},{height} covers none of the {subject.width}x{subject.height} image"
        )
    return area


class BoxCriterion(Criterion):
    """The part as it looks in its place, joined with the part cut out and enlarged."""

    def __init__(
        self, features: FeatureSet, describer: Describer, image: ImageInput, whole: DescribedImage, box: Sequence[int]
    ) -> None:
        patches = features.get(Patches)
        self._feature = patches or features[RegionCodes]
        self._grid = PATCH_GRID if patches else CELL_GRID
        area = _as_fractions(box, whole)
        (turns,) = features[Orientation].decode([whole[features[Orientation]]])
        shares = boxes.cell_shares(boxes.turned(area, turns), self._grid)
        in_place = unit(shares @ _cells(self._feature, [whole[self._feature]])[0])
        only_cells = patches or RegionCodes.of(PRESETS["fast"])
        cut_out = describer.describe_crop(image, area.tolist(), [only_cells])
        self._vector = unit(in_place + unit(_cells(only_cells, [cut_out[only_cells]])[0].mean(axis=0)))

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        """Each picture's best region. Boxes are still those of the picture as it was described."""
        candidates, shares = _candidates(self._grid)
        preference = boxes.areas(candidates) ** _SIZE_PREFERENCE

        def scored(block: stored.Block) -> Scores:
            ids, cells = block[0], _cells(self._feature, block[1][0])
            # A region's squared length follows from its cells' products, so no region vector is ever formed.
            products = (cells @ cells.transpose(0, 2, 1)).reshape(-1, shares.shape[1])
            lengths = np.einsum("pcb,bc->pb", (products @ shares.T).reshape(len(ids), -1, len(shares)), shares)
            cosines = (cells @ self._vector) @ shares.T / np.sqrt(lengths.clip(1e-12))
            return Scores(ids, cosines.max(axis=1), candidates[(cosines * preference).argmax(axis=1)])

        return gathered(parallel_map(scored, stored.scan(connection, [self._feature], 64, allowed)))
