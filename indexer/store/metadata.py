"""When and where each file's photo was taken. Two files of one picture can differ, by their names and sidecars."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Column, Connection, Float, ForeignKey, Index, Table, Text, bindparam, select

from indexer.metadata.places import Locality
from indexer.store.schema import OsText, files, metadata

# A row goes whenever its file's row is replaced. The end of each `index` writes those that are missing.
file_details = Table(
    "file_details",
    metadata,
    Column("path", OsText, ForeignKey("files.path", ondelete="CASCADE"), primary_key=True),
    # The path without letter case or accents.
    Column("folded_path", Text, nullable=False),
    # Covers the names and stamps of the sidecars that were read, if any.
    Column("sidecars", Text),
    # YYYY-MM-DD, or YYYY-MM-DDTHH:MM:SS.
    Column("moment", Text),
    Column("latitude", Float),
    Column("longitude", Float),
    # The parts of a Locality, between tabs.
    Column("locality", Text),
    sqlite_with_rowid=False,
)
for _column in (file_details.c.sidecars, file_details.c.latitude, file_details.c.locality):
    Index(f"ix_file_details_{_column.name}", _column, sqlite_where=_column.is_not(None))


class FileDetails(NamedTuple):
    path: str
    folded_path: str
    sidecars: str | None
    moment: str | None
    latitude: float | None
    longitude: float | None
    locality: Locality | None


def locality_text(locality: Locality) -> str:
    return "\t".join(locality)


def parse_locality(text: str) -> Locality:
    return Locality(*text.split("\t"))


def put_details(connection: Connection, details: Sequence[FileDetails]) -> None:
    rows = [one._asdict() | {"locality": one.locality and locality_text(one.locality)} for one in details]
    if rows:
        connection.execute(file_details.insert().prefix_with("OR REPLACE"), rows)


def forget_details(connection: Connection, ids: Iterable[int]) -> None:
    """Of the files of pictures whose tags have been read anew."""
    paths = select(files.c.path).where(files.c.picture == bindparam("owner"))
    deletion = file_details.delete().where(file_details.c.path.in_(paths))
    connection.execute(deletion, [{"owner": picture} for picture in ids])


def paths_without_details(connection: Connection) -> list[str]:
    query = select(files.c.path).outerjoin(file_details)
    return list(connection.scalars(query.where(file_details.c.path.is_(None), files.c.picture.is_not(None))))


def sidecars_read(connection: Connection) -> dict[str, str]:
    """By path, for the files that had some."""
    query = select(file_details.c.path, file_details.c.sidecars).where(file_details.c.sidecars.is_not(None))
    return {row.path: row.sidecars for row in connection.execute(query)}


def known_localities(connection: Connection) -> list[Locality]:
    query = select(file_details.c.locality).distinct().where(file_details.c.locality.is_not(None))
    return [parse_locality(text) for text in connection.scalars(query)]
