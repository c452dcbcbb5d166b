"""JSON documents by name: the settings, and the manifest of each derived index."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, LargeBinary, cast, select

from indexer.errors import DamageError
from indexer.store.schema import documents

T = TypeVar("T")


def read_document(connection: Connection, name: str, kind: type[T]) -> T | None:
    body = connection.scalar(select(cast(documents.c.body, LargeBinary)).where(documents.c.name == name))
    try:
        return None if body is None else msgspec.json.decode(body, type=kind)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise DamageError(f"the collection's {name} cannot be read ({error}): run lookalike check") from error


def write_document(connection: Connection, name: str, document: object) -> None:
    row = {"name": name, "body": msgspec.json.encode(document)}
    connection.execute(documents.insert().prefix_with("OR REPLACE"), row)


def document_names(connection: Connection, prefix: str) -> list[str]:
    return list(connection.scalars(select(documents.c.name).where(documents.c.name.startswith(prefix))))


def delete_document(connection: Connection, name: str) -> None:
    connection.execute(documents.delete().where(documents.c.name == name))
