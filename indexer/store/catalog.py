"""Which files and folders a collection knows, and which picture each file holds."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, select

from indexer.arrays import batched
from indexer.store.schema import files, mounts, pictures, raw_pairs, roots, vanished

# How long the features of a picture without a file are kept.
KEPT_DAYS = 30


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


def has_files_under(connection: Connection, path: str) -> bool:
    return connection.scalar(select(files.c.path).where(under(files.c.path, path)).limit(1)) is not None


def files_at(connection: Connection, paths: Iterable[str]) -> dict[str, FileRow]:
    return {row.path: FileRow(*row) for row in where_in(connection, select(files), files.c.path, paths)}


def paths_of(connection: Connection, ids: Iterable[int]) -> dict[int, list[str]]:
    """Removed and absent pictures are left out."""
    paths = defaultdict(list)
    query = select(files.c.picture, files.c.path).order_by(files.c.picture, files.c.path)
    for picture, path in where_in(connection, query, files.c.picture, ids):
        paths[picture].append(path)
    return dict(paths)


def picture_rows(connection: Connection, ids: Iterable[int]) -> dict[int, Row[Any]]:
    return {row.id: row for row in where_in(connection, select(pictures), pictures.c.id, ids)}


def long_pictures(connection: Connection, aspect: float) -> list[int]:
    """Those with one side at least this many times the other."""
    is_long = (pictures.c.width >= aspect * pictures.c.height) | (pictures.c.height >= aspect * pictures.c.width)
    return list(connection.scalars(select(pictures.c.id).where(is_long)))


def ids_of_digests(connection: Connection, digests: Iterable[bytes]) -> dict[bytes, int]:
    rows = where_in(connection, select(pictures.c.digest, pictures.c.id), pictures.c.digest, digests)
    return {row.digest: row.id for row in rows}


def known_sizes(connection: Connection, sizes: Iterable[int]) -> set[int]:
    return {row.size for row in where_in(connection, select(pictures.c.size).distinct(), pictures.c.size, sizes)}


def has_pictures(connection: Connection) -> bool:
    return connection.scalar(select(files.c.picture).where(files.c.picture > 0).limit(1)) is not None


def _absent_pictures() -> Select[Any]:
    """Those that no file holds. They are in no result."""
    return select(vanished.c.picture).distinct().where(~exists().where(files.c.picture == vanished.c.picture))


def is_present() -> ColumnElement[bool]:
    """A condition on the table of pictures."""
    return pictures.c.id.not_in(_absent_pictures())


def count_stored_pictures(connection: Connection) -> int:
    """The absent ones included."""
    return connection.execute(select(func.count()).select_from(pictures)).scalar_one()


def count_pictures(connection: Connection) -> int:
    absent = connection.execute(select(func.count()).select_from(_absent_pictures().subquery())).scalar_one()
    return count_stored_pictures(connection) - absent


def count_files(connection: Connection) -> int:
    """Those that hold a picture."""
    return connection.execute(select(func.count(files.c.picture))).scalar_one()


def failed_files(connection: Connection) -> list[tuple[str, str]]:
    """Each with the reason."""
    query = select(files.c.path, files.c.failure).where(files.c.picture.is_(None))
    return [(path, reason) for path, reason in connection.execute(query)]


def damaged_files(connection: Connection) -> list[tuple[str, str]]:
    query = select(files.c.path, pictures.c.damage).join(pictures).where(pictures.c.damage.is_not(None))
    return [(path, damage) for path, damage in connection.execute(query)]


def put_pictures(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A digest that is known keeps its row."""
    if rows:
        connection.execute(pictures.insert().prefix_with("OR IGNORE"), rows)


def _note_vanishing(connection: Connection, paths: Sequence[str]) -> None:
    now = int(time.time())
    held = [row for row in files_at(connection, paths).values() if row.picture]
    if held:
        rows = [{"picture": row.picture, "path": row.path, "since": now} for row in held]
        connection.execute(vanished.insert().prefix_with("OR REPLACE"), rows)


def put_files(connection: Connection, rows: Sequence[FileRow]) -> None:
    if rows:
        _note_vanishing(connection, [row.path for row in rows])
        connection.execute(files.insert().prefix_with("OR REPLACE"), [row._asdict() for row in rows])


def forget_files(connection: Connection, paths: Sequence[str]) -> None:
    if paths:
        _note_vanishing(connection, paths)
        connection.execute(files.delete().where(files.c.path == bindparam("gone")), [{"gone": path} for path in paths])


def vanished_files(connection: Connection) -> list[tuple[str, int]]:
    """Paths, with the picture that each held."""
    return [(row.path, row.picture) for row in connection.execute(select(vanished))]


def has_vanished_under(connection: Connection, path: str) -> bool:
    return connection.scalar(select(vanished.c.picture).where(under(vanished.c.path, path)).limit(1)) is not None


def sweep(connection: Connection, at_once: Iterable[str] = ()) -> list[bytes]:
    """Deletes the pictures that have been absent for too long, or that were under the given paths.

    Returns their digests.
    """
    connection.execute(vanished.delete().where(exists().where(files.c.picture == vanished.c.picture)))
    is_too_old = vanished.c.since < time.time() - KEPT_DAYS * 86_400
    last_seen = select(vanished.c.picture).group_by(vanished.c.picture).having(func.min(is_too_old) == 1)
    doomed = [last_seen, *(select(vanished.c.picture).where(under(vanished.c.path, path)) for path in at_once)]
    digests: list[bytes] = []
    for chosen in doomed:
        digests += connection.scalars(select(pictures.c.digest).where(pictures.c.id.in_(chosen)))
        connection.execute(pictures.delete().where(pictures.c.id.in_(chosen)))
    return digests


def known_raw_pairs(connection: Connection, paths: Iterable[str]) -> dict[str, str]:
    return {row.path: row.stamp for row in where_in(connection, select(raw_pairs), raw_pairs.c.path, paths)}


def put_raw_pairs(connection: Connection, stamps: Mapping[str, str]) -> None:
    if stamps:
        rows = [{"path": path, "stamp": stamp} for path, stamp in stamps.items()]
        connection.execute(raw_pairs.insert().prefix_with("OR REPLACE"), rows)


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


def forget_folders_under(connection: Connection, path: str) -> None:
    for table in (roots, mounts, raw_pairs):
        connection.execute(table.delete().where(under(table.c.path, path)))
