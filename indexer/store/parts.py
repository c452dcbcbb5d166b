"""Reads and writes the stored features of pictures."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, and_, exists, func, select

from indexer.arrays import Array, batched
from indexer.presets import Recipe
from indexer.store.catalog import where_in
from indexer.store.schema import features, pictures

# Picture ids, and for each part asked for, its blobs in the same order.
Block = tuple[Array, list[Sequence[bytes]]]


def stored_name(recipe: Recipe, part: str) -> str:
    """Text embeddings belong to no recipe, so they outlive a change of preset."""
    return "siglip" if part == "text" else f"{recipe.key}/{part}"


def parts_of(recipe: Recipe) -> list[str]:
    return ["descriptor", "regions", "attributes", "fingerprint"] + (["patches"] if recipe.transformer else [])


def put_parts(connection: Connection, recipe: Recipe, described: Mapping[int, Mapping[str, bytes]]) -> None:
    """A part that is there already stays, so that no index holds a stale vector."""
    names = {part: stored_name(recipe, part) for part in (*parts_of(recipe), "text")}
    rows = [
        {"picture": picture, "part": names[part], "checksum": zlib.crc32(data), "data": data}
        for picture, parts in described.items()
        for part, data in parts.items()
    ]
    if rows:
        connection.execute(features.insert().prefix_with("OR IGNORE"), rows)


def _joined(recipe: Recipe, parts: Sequence[str]) -> Select[Any]:
    query = select(features.c.picture, features.c.data).where(features.c.part == stored_name(recipe, parts[0]))
    for part in parts[1:]:
        other = features.alias()
        condition = and_(other.c.picture == features.c.picture, other.c.part == stored_name(recipe, part))
        query = query.join(other, condition).add_columns(other.c.data)
    return query


def _as_block(rows: Sequence[Any]) -> Block:
    ids, *blobs = zip(*rows)
    return np.array(ids, dtype=np.int64), list(blobs)


def scan(
    connection: Connection, recipe: Recipe, parts: Sequence[str], size: int, ids: Iterable[int] | None = None
) -> Iterator[Block]:
    """Blocks of the given pictures in the given order, or of all by id. Pictures without the parts are left out."""
    query = _joined(recipe, parts)
    if ids is None:
        yield from map(_as_block, connection.execute(query.order_by(features.c.picture)).partitions(size))
        return
    for wanted in batched(map(int, ids), size):
        found = {row[0]: row for row in where_in(connection, query, features.c.picture, wanted)}
        if found:
            yield _as_block([found[picture] for picture in wanted if picture in found])


def scan_since(connection: Connection, recipe: Recipe, parts: Sequence[str], size: int, serial: int) -> Iterator[Block]:
    query = _joined(recipe, parts).where(features.c.serial > serial).order_by(features.c.serial)
    return map(_as_block, connection.execute(query).partitions(size))


def read_parts(connection: Connection, recipe: Recipe, picture: int) -> dict[str, bytes]:
    query = select(features.c.part, features.c.data).where(features.c.picture == picture)
    stored = {name: data for name, data in connection.execute(query)}  # noqa: C416
    return {part: stored[name] for part in parts_of(recipe) if (name := stored_name(recipe, part)) in stored}


def last_serial(connection: Connection) -> int:
    return connection.scalar(select(func.max(features.c.serial))) or 0


def pictures_with(connection: Connection, recipe: Recipe, part: str, present: bool = True) -> list[int]:
    has_it = exists().where(features.c.picture == pictures.c.id, features.c.part == stored_name(recipe, part))
    return list(connection.scalars(select(pictures.c.id).where(has_it if present else ~has_it).order_by(pictures.c.id)))


def drop_other_recipes(connection: Connection, recipe: Recipe) -> None:
    kept = [stored_name(recipe, part) for part in (*parts_of(recipe), "text")]
    connection.execute(features.delete().where(features.c.part.not_in(kept)))


def drop_parts(connection: Connection, ids: Iterable[int]) -> None:
    for batch in batched(ids, 5000):
        connection.execute(features.delete().where(features.c.picture.in_(batch)))


def corrupted_pictures(connection: Connection) -> set[int]:
    rows = connection.execute(select(features.c.picture, features.c.checksum, features.c.data))
    return {picture for picture, checksum, data in rows if zlib.crc32(data) != checksum}
