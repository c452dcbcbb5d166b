"""Finds pictures by when they were taken."""

from sqlalchemy import Connection, select

from indexer.store import catalog
from indexer.store.schema import pictures


def taken_between(connection: Connection, first: str, last: str) -> list[int]:
    """Both days count."""
    return list(connection.scalars(select(pictures.c.id).where(pictures.c.taken.between(first, last))))


def newest_first(connection: Connection) -> list[int]:
    query = select(pictures.c.id).where(catalog.is_present()).order_by(pictures.c.taken.desc(), pictures.c.id.desc())
    return list(connection.scalars(query))
