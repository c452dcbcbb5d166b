"""Indexed pictures as people see them listed."""

from collections.abc import Iterable
from dataclasses import dataclass

from indexer.store import catalog
from indexer.store.database import Transaction


@dataclass(frozen=True)
class Picture:
    id: int
    path: str
    width: int
    height: int
    size: int
    taken: str | None


def picture_files(connection: Transaction, ids: Iterable[int]) -> dict[int, list[Picture]]:
    """An entry for each file of each picture."""
    paths = catalog.paths_of(connection, ids)
    return {
        picture: [Picture(picture, path, row.width, row.height, row.size, row.taken) for path in paths[picture]]
        for picture, row in catalog.picture_rows(connection, paths).items()
    }
