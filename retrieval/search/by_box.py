"""Finds a part of an image among the regions of the indexed pictures."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from sqlalchemy import Connection

from indexer.arrays import Array, unit
from indexer.decode.photo import decode
from indexer.errors import LookalikeError
from indexer.features import boxes
from indexer.features.codec import as_rows, unpack_cells
from indexer.features.cpu import square
from indexer.features.extractor import Extractor
from indexer.features.learned import learned
from indexer.features.regions import CELL_GRID, cell_map, turns_of
from indexer.features.zoo import PATCH_GRID
from indexer.parallel import parallel_map
from indexer.presets import Recipe
from indexer.store import parts
from retrieval.search.scores import Scores, gathered
from retrieval.session import Session
from retrieval.subject import ImageInput, Subject, source_of

_MAX_DECODED_SIDE = 2000
# The middle of an object matches best, but the box should show all of it.
_SIZE_PREFERENCE = 0.1


def _cell_part(recipe: Recipe) -> str:
    return "patches" if recipe.transformer else "regions"


def _grid(recipe: Recipe) -> int:
    return PATCH_GRID if recipe.transformer else CELL_GRID


def _cells(recipe: Recipe, blobs: Sequence[bytes]) -> Array:
    """[pictures, cells, axes], centred and half whitened."""
    if recipe.transformer:
        mean, cells = unpack_cells(as_rows(blobs), PATCH_GRID**2)
        cells += mean[:, None]
        return cells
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


def _as_fractions(box: Sequence[int], subject: Subject) -> Array:
    x, y, width, height = box
    area = (np.array([x, y, x + width, y + height]) / ((subject.width, subject.height) * 2)).clip(0, 1)
    if width <= 0 or height <= 0 or (area[2:] <= area[:2]).any():
        raise LookalikeError(
            f"the box {x},{y},{width},{height} covers none of the {subject.width}x{subject.height} image"
        )
    return area


def box_vector(session: Session, recipe: Recipe, image: ImageInput, subject: Subject, box: Sequence[int]) -> Array:
    """The part as it looks in its place, joined with the part cut out and enlarged."""
    area, part = _as_fractions(box, subject), _cell_part(recipe)
    grid = _grid(recipe)
    shares = boxes.cell_shares(boxes.turned(area, turns_of(subject.parts["regions"])), grid)
    in_place = unit(shares @ _cells(recipe, [subject.parts[part]])[0])
    extractor = Extractor(Recipe("cells", transformer=recipe.transformer), session.engine)
    side = min(int(extractor.side / (area[2:] - area[:2]).min()), _MAX_DECODED_SIDE)
    photo = decode(source_of(session, image), side)
    (cut_out,) = extractor.describe(session.engine.put(square(photo.image, extractor.side, area)[None]), [photo.facts])
    return unit(in_place + unit(_cells(recipe, [cut_out[part]])[0].mean(axis=0)))


def box_scores(connection: Connection, recipe: Recipe, vector: Array, allowed: Array | None) -> Scores:
    """Each picture's best region. Boxes are still those of the picture as it was described."""
    candidates, shares = _candidates(_grid(recipe))
    preference = boxes.areas(candidates) ** _SIZE_PREFERENCE

    def scored(block: parts.Block) -> Scores:
        ids, cells = block[0], _cells(recipe, block[1][0])
        # A region's squared length follows from its cells' products, so no region vector is ever formed.
        products = (cells @ cells.transpose(0, 2, 1)).reshape(-1, shares.shape[1])
        lengths = np.einsum("pcb,bc->pb", (products @ shares.T).reshape(len(ids), -1, len(shares)), shares)
        cosines = (cells @ vector) @ shares.T / np.sqrt(lengths.clip(1e-12))
        return Scores(ids, cosines.max(axis=1), candidates[(cosines * preference).argmax(axis=1)])

    return gathered(parallel_map(scored, parts.scan(connection, recipe, [_cell_part(recipe)], 64, allowed)))
