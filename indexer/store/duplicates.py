"""What the search for duplicates remembers: what it saw in the files, its verdicts, and the user's choices."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Column, Connection, Float, Integer, LargeBinary, Table, Text, func, select

from indexer.store.catalog import where_in
from indexer.store.schema import OsText, files, metadata, picture_column, pictures

# In these two, rows of another `version` were made by other rules, and are made again.
inspections = Table(
    "inspections",
    metadata,
    picture_column("picture", primary_key=True),
    Column("version", Integer, nullable=False),
    Column("contents", LargeBinary, nullable=False),
    Column("sketch", LargeBinary),
)

comparisons = Table(
    "comparisons",
    metadata,
    picture_column("first", primary_key=True),
    picture_column("second", primary_key=True, index=True),
    Column("version", Integer, nullable=False),
    # Null if the two are different pictures.
    Column("error", Float),
    Column("better", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# Whether two pictures show one scene, as judged from the features that `key` stands for.
scene_matches = Table(
    "scene_matches",
    metadata,
    picture_column("first", primary_key=True),
    picture_column("second", primary_key=True, index=True),
    Column("key", Text, nullable=False),
    Column("is_match", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# The highest serial in a group wins.
keepers = Table(
    "keepers",
    metadata,
    Column("serial", Integer, primary_key=True),
    picture_column("picture", nullable=False, unique=True),
    Column("path", OsText, nullable=False),
    sqlite_autoincrement=True,
)

# By digest, so that a dismissal outlives any absence of the picture.
dismissals = Table(
    "dismissals",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("as_scene", Boolean, primary_key=True),
    sqlite_with_rowid=False,
)


class Inspection(NamedTuple):
    picture: int
    contents: bytes
    sketch: bytes | None


class Comparison(NamedTuple):
    """`first` is the lower id."""

    first: int
    second: int
    error: float | None
    better: int


class SceneMatch(NamedTuple):
    """`first` is the lower id."""

    first: int
    second: int
    is_match: bool


def pictures_with_several_files(connection: Connection) -> list[int]:
    query = select(files.c.picture).where(files.c.picture > 0).group_by(files.c.picture).having(func.count() > 1)
    return list(connection.scalars(query))


def read_inspections(connection: Connection, ids: Iterable[int], version: int) -> list[Inspection]:
    query = select(*inspections.c[Inspection._fields]).where(inspections.c.version == version)
    return [Inspection(*row) for row in where_in(connection, query, inspections.c.picture, ids)]


def read_comparisons(connection: Connection, ids: Iterable[int], version: int) -> list[Comparison]:
    query = select(*comparisons.c[Comparison._fields]).where(comparisons.c.version == version)
    return [Comparison(*row) for row in where_in(connection, query, comparisons.c.first, ids)]


def read_scene_matches(connection: Connection, ids: Iterable[int], key: str) -> list[SceneMatch]:
    query = select(*scene_matches.c[SceneMatch._fields]).where(scene_matches.c.key == key)
    return [SceneMatch(*row) for row in where_in(connection, query, scene_matches.c.first, ids)]


def put_inspections(connection: Connection, rows: Sequence[Inspection], version: int) -> None:
    _replace(connection, inspections, [{**row._asdict(), "version": version} for row in rows])


def put_comparisons(connection: Connection, rows: Sequence[Comparison], version: int) -> None:
    _replace(connection, comparisons, [{**row._asdict(), "version": version} for row in rows])


def put_scene_matches(connection: Connection, rows: Sequence[SceneMatch], key: str) -> None:
    _replace(connection, scene_matches, [{**row._asdict(), "key": key} for row in rows])


def _replace(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Rows of pictures that have been removed meanwhile are left out."""
    columns = [key.parent.name for key in table.foreign_keys]
    ids = {row[column] for row in rows for column in columns}
    known = {row.id for row in where_in(connection, select(pictures.c.id), pictures.c.id, ids)}
    kept = [row for row in rows if all(row[column] in known for column in columns)]
    if kept:
        connection.execute(table.insert().prefix_with("OR REPLACE"), kept)


def put_keeper(connection: Connection, picture: int, path: str) -> None:
    connection.execute(keepers.insert().prefix_with("OR REPLACE"), {"picture": picture, "path": path})


def chosen_keepers(connection: Connection) -> dict[tuple[int, str], int]:
    """The serial of each chosen picture and path."""
    return {(row.picture, row.path): row.serial for row in connection.execute(select(keepers))}


def put_dismissals(connection: Connection, ids: Iterable[int], as_scene: bool) -> None:
    rows = where_in(connection, select(pictures.c.digest), pictures.c.id, ids)
    values = [{"digest": row.digest, "as_scene": as_scene} for row in rows]
    if values:
        connection.execute(dismissals.insert().prefix_with("OR IGNORE"), values)


def dismissed_pictures(connection: Connection, as_scene: bool) -> set[int]:
    query = select(pictures.c.id).join(dismissals, dismissals.c.digest == pictures.c.digest)
    return set(connection.scalars(query.where(dismissals.c.as_scene == as_scene)))


def forget_choices(connection: Connection, ids: Iterable[int] | None, as_scene: bool) -> None:
    """Of the given pictures, or of all."""
    dismissed = dismissals.delete().where(dismissals.c.as_scene == as_scene)
    if ids is None:
        connection.execute(dismissed)
        if not as_scene:
            connection.execute(keepers.delete())
        return
    for row in where_in(connection, select(pictures.c.id, pictures.c.digest), pictures.c.id, ids):
        connection.execute(dismissed.where(dismissals.c.digest == row.digest))
        if not as_scene:
            connection.execute(keepers.delete().where(keepers.c.picture == row.id))
