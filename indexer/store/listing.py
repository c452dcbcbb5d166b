"""Lists the files that meet some conditions. Filters get their conditions here, and only pass them on."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Text, case, cast, false, func, or_, select

from indexer.metadata.clues import Position
from indexer.metadata.folding import folded
from indexer.metadata.places import KM_PER_DEGREE, Locality
from indexer.store import catalog
from indexer.store.metadata import file_details, locality_text, parse_locality
from indexer.store.schema import files, pictures

Condition = ColumnElement[bool]

# A file without details, as in a collection that was just upgraded, has its EXIF date and its plain path.
_stored = pictures.alias()
_exif_date = select(_stored.c.taken).where(_stored.c.id == files.c.picture).scalar_subquery()
_moment = case((file_details.c.path.is_(None), _exif_date), else_=file_details.c.moment)
_folded_path = func.coalesce(file_details.c.folded_path, func.lower(cast(files.c.path, Text)))


def taken_since(day: str) -> Condition:
    return _moment >= day


def taken_until(day: str) -> Condition:
    return func.substr(_moment, 1, 10) <= day


def taken_in_month(month: int) -> Condition:
    return func.substr(_moment, 6, 2) == f"{month:02}"


def undated() -> Condition:
    return _moment.is_(None)


def under_any(folders: Iterable[str]) -> Condition:
    return or_(false(), *(catalog.under(files.c.path, folder) for folder in folders))


def path_contains(text: str, below: str) -> Condition:
    """In the part of the path that follows the folder `below`, which starts with a separator."""
    return func.instr(_path_below(below), folded(text)) > 0


def name_matches(pattern: str, below: str) -> Condition:
    """The file's or a folder's name, by a pattern with * and ?."""
    glob = folded(pattern).replace("[", "[[]")
    return _path_below(below).concat(os.sep).op("GLOB", is_comparison=True)(f"*{os.sep}{glob}{os.sep}*")


def _path_below(folder: str) -> ColumnElement[str]:
    return func.substr(_folded_path, len(folded(folder.rstrip(os.sep))) + 1, type_=Text)


def _is_among(column: Any, values: Iterable[Any]) -> Condition:
    """Through JSON, since SQLite limits the values in one statement."""
    listed = func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(select(listed.c.value))


def of_pictures(ids: Iterable[int]) -> Condition:
    return _is_among(files.c.picture, ids)


def at_paths(paths: Iterable[str]) -> Condition:
    return _is_among(func.hex(files.c.path), (os.fsencode(path).hex().upper() for path in paths))


def in_localities(localities: Iterable[Locality]) -> Condition:
    return _is_among(file_details.c.locality, map(locality_text, localities))


def positions_around(connection: Connection, centre: Position, radius_km: float) -> list[Position]:
    """The known positions in the band of latitudes that the circle spans."""
    span = radius_km / KM_PER_DEGREE
    query = select(file_details.c.latitude, file_details.c.longitude).distinct()
    rows = connection.execute(query.where(file_details.c.latitude.between(centre[0] - span, centre[0] + span)))
    return [(row.latitude, row.longitude) for row in rows]


def at_positions(positions: Iterable[Position]) -> Condition:
    """Compared in whole millionths of a degree, the precision at which they are stored."""
    stored = func.printf("%d,%d", func.round(file_details.c.latitude * 1e6), func.round(file_details.c.longitude * 1e6))
    wanted = [f"{round(latitude * 1e6)},{round(longitude * 1e6)}" for latitude, longitude in positions]
    return file_details.c.latitude.is_not(None) & _is_among(stored, wanted)


def _meeting(conditions: Sequence[Condition], *columns: Any) -> Select[Any]:
    # Adding 0 keeps SQLite from reading every file through the index of pictures, which is slower than a scan.
    holds_picture = (files.c.picture + 0).is_not(None)
    return select(*columns).select_from(files.outerjoin(file_details)).where(holds_picture, *conditions)


def has_files(connection: Connection, conditions: Sequence[Condition]) -> bool:
    return connection.scalar(_meeting(conditions, files.c.picture).limit(1)) is not None


def pictures_meeting(connection: Connection, conditions: Sequence[Condition]) -> Sequence[int]:
    """A picture is named once for each of its files that meets them."""
    return connection.scalars(_meeting(conditions, files.c.picture)).all()


def count_wholly_undated(connection: Connection, conditions: Sequence[Condition]) -> int:
    """Of the pictures whose files meet the conditions, those with no date on any file."""
    candidates = _meeting(conditions, files.c.picture).correlate(None)
    dates = _meeting([files.c.picture.in_(candidates)], files.c.picture).group_by(files.c.picture)
    without = dates.having(func.count(_moment) == 0).subquery()
    return connection.execute(select(func.count()).select_from(without)).scalar_one()


def copies_failing(connection: Connection, conditions: Sequence[Condition]) -> set[str]:
    """Among the pictures that have several files, the files that fail a condition."""
    other = files.alias()
    copied = select(other.c.picture).group_by(other.c.picture).having(func.count() > 1)
    fails = or_(*(condition.is_not(True) for condition in conditions))
    return set(connection.scalars(_meeting([files.c.picture.in_(copied), fails], files.c.path)))


def newest_files(connection: Connection, conditions: Sequence[Condition], limit: int | None) -> Iterator[Row[Any]]:
    """The undated ones come last."""
    details = (file_details.c.latitude, file_details.c.longitude, file_details.c.locality)
    moment = _moment.label("moment")
    chosen = _meeting(conditions, files.c.picture, files.c.path, moment, *details)
    chosen = chosen.order_by(moment.desc(), files.c.picture.desc(), files.c.path).limit(limit)
    listed = chosen.subquery()
    query = select(listed, pictures.c.width, pictures.c.height, pictures.c.size)
    query = query.join_from(listed, pictures, listed.c.picture == pictures.c.id)
    query = query.order_by(listed.c.moment.desc(), listed.c.picture.desc(), listed.c.path)
    return iter(connection.execute(query).yield_per(5000))


def newest_pictures(connection: Connection, conditions: Sequence[Condition]) -> Sequence[Any]:
    """Each with its month. A picture whose files differ in date has the earliest."""
    moment = func.min(_moment)
    query = _meeting(conditions, files.c.picture, func.substr(moment, 1, 7).label("month"))
    return connection.execute(query.group_by(files.c.picture + 0).order_by(moment.desc(), files.c.picture.desc())).all()


def count_by_locality(connection: Connection) -> dict[Locality, int]:
    """Pictures, not files."""
    locality = file_details.c.locality
    count = func.count(files.c.picture.distinct()).label("pictures")
    query = _meeting([locality.is_not(None)], locality, count).group_by(locality)
    return {parse_locality(row.locality): row.pictures for row in connection.execute(query)}


def folders_with_photos(connection: Connection) -> set[str]:
    paths = connection.scalars(_meeting([], files.c.path))
    return {path.rpartition(os.sep)[0] for path in paths}
