"""What the user has decided about groups. It is stored, and overrides what Lookalike would choose."""

from collections.abc import Sequence

from indexer.errors import LookalikeError
from indexer.store import catalog
from indexer.store import duplicates as tables
from indexer.store.database import Transaction
from indexer.store.store import Store


def choose_keeper(store: Store, path: str) -> None:
    store.require_existence()
    with store.writing() as connection:
        (picture,) = _pictures_at(connection, [path])
        tables.put_keeper(connection, picture, path)


def dismiss(store: Store, paths: Sequence[str], as_scene: bool) -> None:
    store.require_existence()
    with store.writing() as connection:
        tables.put_dismissals(connection, _pictures_at(connection, paths), as_scene)


def restore(store: Store, paths: Sequence[str] | None, as_scene: bool) -> None:
    store.require_existence()
    with store.writing() as connection:
        tables.forget_choices(connection, None if paths is None else _pictures_at(connection, paths), as_scene)


def _pictures_at(connection: Transaction, paths: Sequence[str]) -> set[int]:
    rows = catalog.files_at(connection, paths)
    pictures = set()
    for path in paths:
        picture = rows[path].picture if path in rows else None
        if picture is None:
            raise LookalikeError(f"{path} is not an indexed photo")
        pictures.add(picture)
    return pictures
