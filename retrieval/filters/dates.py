"""Filters by the day on which a photo was taken. Both ends count."""

import calendar
import re
from datetime import date

from indexer.errors import LookalikeError
from indexer.store.metadata import taken_between
from retrieval.filters.selection import Request, Selection


def _period(moment: str | date) -> tuple[str, str]:
    """The first and last day of a year, a month or a day."""
    text = moment.isoformat()[:10] if isinstance(moment, date) else moment.strip()
    try:
        if not (match := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text)):
            raise ValueError
        year, month, day = (int(part) if part else None for part in match.groups())
        assert year is not None
        first = date(year, 1 if month is None else month, 1 if day is None else day)
        return first.isoformat(), date(year, month or 12, day or calendar.monthrange(year, month or 12)[1]).isoformat()
    except ValueError:
        raise LookalikeError(f"{text!r} is not a date: write 2024, 2024-06 or 2024-06-30") from None


def since(request: Request) -> Selection:
    with request.store.reading() as connection:
        return Selection.of(taken_between(connection, _period(request.value)[0], date.max.isoformat()))


def until(request: Request) -> Selection:
    with request.store.reading() as connection:
        return Selection.of(taken_between(connection, date.min.isoformat(), _period(request.value)[1]))
