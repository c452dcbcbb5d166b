"""Which files and folders a collection knows, and which picture each file holds."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, select

from indexer.arrays import batched
from indexer.store.schema import files, mounts, pictures, released, roots


class FileRow(NamedTuple):
    path: str
    stamp: str
    picture: int | None
    failure: str | None = None


def where_in(connection: Connection, query: Any, column: Any, values: Iterable[Any]) -> Iterator[Any]:
    """SQLite limits the values in one statement."""
    query = query.where(column.in_(bindparam("values", expanding=True)))
    for batch in batched(values, 5000):
        yield from connection.execute(query, {"values": batch}).all()


def under(column: Any, path: str) -> ColumnElement[bool]:
    """The path itself or anything below it, as ranges of the index: no character in a name is special."""
    folder = path.rstrip(os.sep)
    return (column == path) | ((column > folder + os.sep) & (column < folder + chr(ord(os.sep) + 1)))


def files_under(connection: Connection, path: str) -> Iterable[Any]:
    return connection.execute(select(files).where(under(files.c.path, path))).yield_per(5000)


def file_at(connection: Connection, path: str) -> FileRow | None:
    row = connection.execute(select(files).where(files.c.path == path)).first()
    return FileRow(*row) if row else None


def paths_of(connection: Connection, ids: Iterable[int]) -> dict[int, list[str]]:
    """Removed pictures are left out."""
    paths = defaultdict(list)
    query = select(files.c.picture, files.c.path).order_by(files.c.picture, files.c.path)
    for picture, path in where_in(connection, query, files.c.picture, ids):
        paths[picture].append(path)
    return dict(paths)


def picture_rows(connection: Connection, ids: Iterable[int]) -> dict[int, Row[Any]]:
    return {row.id: row for row in where_in(connection, select(pictures), pictures.c.id, ids)}


def ids_of_digests(connection: Connection, digests: Iterable[bytes]) -> dict[bytes, int]:
    rows = where_in(connection, select(pictures.c.digest, pictures.c.id), pictures.c.digest, digests)
    return {digest: picture for digest, picture in rows}  # noqa: C416


def known_sizes(connection: Connection, sizes: Iterable[int]) -> set[int]:
    return {row.size for row in where_in(connection, select(pictures.c.size).distinct(), pictures.c.size, sizes)}


def has_pictures(connection: Connection) -> bool:
    return connection.scalar(select(files.c.picture).where(files.c.picture > 0).limit(1)) is not None


def orphans() -> Select[Any]:
    return select(released.c.picture).where(~exists().where(files.c.picture == released.c.picture))


def count_pictures(connection: Connection) -> int:
    stored = connection.execute(select(func.count()).select_from(pictures)).scalar_one()
    return stored - connection.execute(select(func.count()).select_from(orphans().subquery())).scalar_one()


def _release(connection: Connection, paths: Sequence[str]) -> None:
    held = {row.picture for row in where_in(connection, select(files.c.picture), files.c.path, paths)} - {None}
    if held:
        connection.execute(released.insert().prefix_with("OR IGNORE"), [{"picture": picture} for picture in held])


def put_files(connection: Connection, rows: Sequence[FileRow]) -> None:
    if rows:
        _release(connection, [row.path for row in rows])
        connection.execute(files.insert().prefix_with("OR REPLACE"), [row._asdict() for row in rows])


def forget_files(connection: Connection, paths: Sequence[str]) -> None:
    if paths:
        _release(connection, paths)
        connection.execute(files.delete().where(files.c.path == bindparam("gone")), [{"gone": path} for path in paths])


def sweep(connection: Connection) -> int:
    """Deletes the pictures that no file holds any more, with their features."""
    deleted = connection.execute(pictures.delete().where(pictures.c.id.in_(orphans()))).rowcount
    connection.execute(released.delete())
    return deleted


def known_roots(connection: Connection) -> dict[str, list[str]]:
    """Each with its exclude patterns."""
    return {path: json.loads(excludes) for path, excludes in connection.execute(select(roots))}


def put_root(connection: Connection, path: str, excludes: Sequence[str]) -> None:
    connection.execute(roots.insert().prefix_with("OR REPLACE"), {"path": path, "excludes": json.dumps(excludes)})


def known_mounts(connection: Connection) -> set[str]:
    return set(connection.scalars(select(mounts.c.path)))


def put_mounts(connection: Connection, paths: Iterable[str]) -> None:
    for path in paths:
        connection.execute(mounts.insert().prefix_with("OR IGNORE"), {"path": path})


def forget_roots_under(connection: Connection, path: str) -> int:
    return sum(
        connection.execute(table.delete().where(under(table.c.path, path))).rowcount for table in (roots, mounts)
    )
