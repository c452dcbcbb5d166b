"""Reads and writes the stored features of pictures."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, and_, bindparam, exists, func, select

from indexer.arrays import Array, batched
from indexer.features.feature import Feature
from indexer.store import catalog
from indexer.store.schema import features, pictures

# Picture ids, and for each feature asked for, its blobs in the same order.
Block = tuple[Array, list[Sequence[bytes]]]


def put_features(connection: Connection, blobs: Mapping[int, Mapping[str, bytes]]) -> None:
    """Blobs by picture and key. One that is there already stays, so that no index holds a stale vector."""
    from indexer.store.derived_tables import fill_derived_tables

    rows = [
        {"picture": picture, "part": key, "checksum": zlib.crc32(data), "data": data}
        for picture, by_key in blobs.items()
        for key, data in by_key.items()
    ]
    if rows:
        connection.execute(features.insert().prefix_with("OR IGNORE"), rows)
        fill_derived_tables(connection, blobs)


def _joined(wanted: Sequence[Feature]) -> Select[Any]:
    query = select(features.c.picture, features.c.data).where(features.c.part == wanted[0].key)
    for feature in wanted[1:]:
        other = features.alias()
        condition = and_(other.c.picture == features.c.picture, other.c.part == feature.key)
        query = query.join(other, condition).add_columns(other.c.data)
    return query


def _as_block(rows: Sequence[Any]) -> Block:
    ids, *blobs = zip(*rows)
    return np.array(ids, dtype=np.int64), list(blobs)


def scan(
    connection: Connection, wanted: Sequence[Feature], size: int, ids: Iterable[int] | None = None
) -> Iterator[Block]:
    """Blocks of the given pictures in the given order, or of all by id, the absent ones included.

    Pictures that lack one of the features are left out.
    """
    query = _joined(wanted)
    if ids is None:
        yield from map(_as_block, connection.execute(query.order_by(features.c.picture)).partitions(size))
        return
    for block in batched(map(int, ids), size):
        found = {row[0]: row for row in catalog.where_in(connection, query, features.c.picture, block)}
        if found:
            yield _as_block([found[picture] for picture in block if picture in found])


def scan_since(connection: Connection, wanted: Sequence[Feature], size: int, serial: int) -> Iterator[Block]:
    """The pictures that have had all the features only since that serial."""
    if not serial:
        return scan(connection, wanted, size)
    is_new = and_(features.c.serial > serial, features.c.part.in_([feature.key for feature in wanted]))
    return scan(connection, wanted, size, sorted(set(connection.scalars(select(features.c.picture).where(is_new)))))


def blobs_of(connection: Connection, feature: Feature, ids: Iterable[int]) -> dict[int, bytes]:
    rows = catalog.where_in(connection, _joined([feature]), features.c.picture, ids)
    return {row.picture: row.data for row in rows}


def read_features(connection: Connection, picture: int) -> dict[str, bytes]:
    """All that one picture has, by key."""
    rows = connection.execute(select(features.c.part, features.c.data).where(features.c.picture == picture))
    return {row.part: row.data for row in rows}


def last_serial(connection: Connection) -> int:
    return connection.scalar(select(func.max(features.c.serial))) or 0


def _has(feature: Feature) -> Any:
    return exists().where(features.c.picture == pictures.c.id, features.c.part == feature.key)


def pictures_with(connection: Connection, *wanted: Feature) -> list[int]:
    """Sorted, without the absent ones."""
    query = select(pictures.c.id).where(*map(_has, wanted), catalog.is_present()).order_by(pictures.c.id)
    return list(connection.scalars(query))


def pictures_without(connection: Connection, feature: Feature) -> list[int]:
    return list(connection.scalars(select(pictures.c.id).where(~_has(feature), catalog.is_present())))


def stored_keys(connection: Connection) -> set[str]:
    return set(connection.scalars(select(features.c.part).distinct()))


def drop_keys(connection: Connection, keys: Iterable[str]) -> None:
    if dropped := list(keys):
        connection.execute(features.delete().where(features.c.part.in_(dropped)))


def drop_blobs(connection: Connection, blobs: Iterable[tuple[int, str]]) -> None:
    """Each is named by its picture and key."""
    is_it = and_(features.c.picture == bindparam("owner"), features.c.part == bindparam("key"))
    connection.execute(features.delete().where(is_it), [{"owner": picture, "key": key} for picture, key in blobs])


def corrupted_blobs(connection: Connection) -> list[tuple[int, str]]:
    rows = connection.execute(select(features)).yield_per(256)
    return [(row.picture, row.part) for row in rows if not _is_sound(row.data, row.checksum)]


def _is_sound(data: object, checksum: int) -> bool:
    return isinstance(data, bytes) and zlib.crc32(data) == checksum
