"""What a collection remembers of the features that it computes."""

import msgspec
from sqlalchemy import Connection

from indexer.presets import Recipe
from indexer.store.documents import read_document, write_document

NAME = "settings"


class Settings(msgspec.Struct, frozen=True):
    recipe: Recipe
    # The names of the features that `index --with` added.
    optional: tuple[str, ...] = ()
    # The keys of the features that every present picture is known to have.
    complete: frozenset[str] = frozenset()


def read_settings(connection: Connection) -> Settings | None:
    return read_document(connection, NAME, Settings)


def write_settings(connection: Connection, settings: Settings) -> None:
    write_document(connection, NAME, settings)


def set_complete(connection: Connection, keys: frozenset[str]) -> None:
    settings = read_settings(connection)
    if settings and settings.complete != keys:
        write_settings(connection, msgspec.structs.replace(settings, complete=keys))
