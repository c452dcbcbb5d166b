"""Filters by the day on which a photo was taken. Both ends count."""

import calendar
import re
from datetime import date

from indexer.errors import LookalikeError
from indexer.store import listing
from retrieval.filters.selection import Request, Selection

_PERIOD = re.compile(r"(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?))?)?")
# Not `calendar.month_name`, which follows the locale.
_MONTHS = "january february march april may june july august september october november december"


def _period(value: str | int | date) -> tuple[date, date]:
    """The first and last day of a year, a month or a day."""
    text = value.isoformat()[:10] if isinstance(value, date) else str(value).strip()
    refusal = LookalikeError(f"{text!r} is not a date: write 2024, 2024-06 or 2024-06-30")
    match = _PERIOD.fullmatch(text)
    if match is None:
        raise refusal
    try:
        first = date(int(match["year"]), int(match["month"] or 1), int(match["day"] or 1))
    except ValueError:
        raise refusal from None
    if match["day"]:
        return first, first
    if match["month"]:
        _, days = calendar.monthrange(first.year, first.month)
        return first, first.replace(day=days)
    return first, date(first.year, 12, 31)


def since(request: Request) -> Selection:
    first, _ = _period(request.value)
    return Selection.where(listing.taken_since(first.isoformat()))


def until(request: Request) -> Selection:
    _, last = _period(request.value)
    return Selection.where(listing.taken_until(last.isoformat()))


def month(request: Request) -> Selection:
    text = str(request.value).strip().lower()
    for number, name in enumerate(_MONTHS.split(), 1):
        if text in (str(number), f"{number:02}", name, name[:3]):
            return Selection.where(listing.taken_in_month(number))
    raise LookalikeError(f"{request.value!r} is not a month: write 10, Oct or October")
