"""Indexed pictures as people see them listed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from indexer.store import listing
from indexer.store.database import Transaction
from indexer.store.listing import Condition
from indexer.store.metadata import parse_locality


@dataclass(frozen=True)
class Picture:
    """One file of a picture."""

    id: int
    path: str
    width: int
    height: int
    size: int
    # YYYY-MM-DD and HH:MM:SS.
    taken: str | None
    time: str | None = None
    place: str | None = None
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True)
class Month:
    # YYYY-MM, or None for the undated.
    month: str | None
    count: int


@dataclass(frozen=True)
class Timeline:
    """`ids` are newest first, and `months` divides them into runs."""

    ids: list[int]
    months: list[Month]
    # Left out by a filter for having no date.
    undated: int


@dataclass(frozen=True)
class Place:
    name: str
    # "town", "region" or "country".
    kind: str
    count: int


@lru_cache(maxsize=16_384)
def _place_title(locality: str | None) -> str | None:
    return parse_locality(locality).title if locality else None


def _picture_of(row: Any) -> Picture:
    """Unpacking a row is several times as quick as reading it by name."""
    picture, path, moment, latitude, longitude, locality, width, height, size = row
    day, _, time = (moment or "").partition("T")
    place = _place_title(locality)
    return Picture(picture, path, width, height, size, day or None, time or None, place, latitude, longitude)


def newest_files(connection: Transaction, conditions: Sequence[Condition], limit: int | None = None) -> list[Picture]:
    return [_picture_of(row) for row in listing.newest_files(connection, conditions, limit)]


def picture_files(connection: Transaction, ids: Iterable[int]) -> dict[int, list[Picture]]:
    """An entry for each file of each picture, by id and path."""
    entries = newest_files(connection, [listing.of_pictures(map(int, ids))])
    by_picture = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.id, entry.path)):
        by_picture[entry.id].append(entry)
    return dict(by_picture)


def earliest(entries: Sequence[Picture]) -> Picture:
    """The file that dates a picture in the timeline."""
    return min(entries, key=lambda entry: (entry.taken is None, entry.taken or ""))


def timeline(connection: Transaction, conditions: Sequence[Condition], undated: int) -> Timeline:
    rows = listing.newest_pictures(connection, conditions)
    counts = Counter(month for _, month in rows)
    return Timeline([picture for picture, _ in rows], [Month(*entry) for entry in counts.items()], undated)


def places(connection: Transaction) -> list[Place]:
    counts: Counter[tuple[str, str]] = Counter()
    for locality, count in listing.count_by_locality(connection).items():
        counts[locality.district, "town"] += count
        counts[locality.town, "town"] += count
        counts[locality.region, "region"] += count
        counts[locality.country, "country"] += count
    return [Place(name, kind, count) for (name, kind), count in counts.most_common() if name]
