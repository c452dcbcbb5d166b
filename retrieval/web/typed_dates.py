"""Reads the dates that people type into a search field."""

import calendar
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

_EARLIEST_YEAR = 1900
_MONTH_FORMATS = ("%Y-%m", "%B %Y", "%b %Y")
_DAY_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_RANGE_WORDS = (" to ", " until ", " - ", " and ", "-")
_ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """Both ends count. None leaves an end open."""

    first: date | None
    last: date | None
    label: str


def _year(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31), str(year))


def _month(day: date) -> Period:
    _, length = calendar.monthrange(day.year, day.month)
    return Period(day.replace(day=1), day.replace(day=length), f"{day:%B %Y}")


def _day(day: date) -> Period:
    return Period(day, day, f"{day.day} {day:%B %Y}")


def _parsed(text: str, formats: tuple[str, ...], today: date) -> date | None:
    for pattern in formats:
        with suppress(ValueError):
            day = datetime.strptime(text, pattern).date()
            # Other numbers of four digits are amounts, or parts of names.
            return day if _EARLIEST_YEAR <= day.year <= today.year + 1 else None
    return None


def _single_period(text: str, today: date) -> Period | None:
    relative = {
        "today": _day(today),
        "yesterday": _day(today - _ONE_DAY),
        "this month": _month(today),
        "last month": _month(today.replace(day=1) - _ONE_DAY),
        "this year": _year(today.year),
        "last year": _year(today.year - 1),
    }
    if text in relative:
        return relative[text]
    if day := _parsed(text, ("%Y",), today):
        return _year(day.year)
    if day := _parsed(text, _MONTH_FORMATS, today):
        return _month(day)
    if day := _parsed(text, _DAY_FORMATS, today):
        return _day(day)
    return None


def _open_period(text: str, today: date) -> Period | None:
    word, _, rest = text.partition(" ")
    period = _single_period(rest, today) if word in ("since", "after", "until", "before") else None
    if not (period and period.first and period.last):
        return None
    first = {"since": period.first, "after": period.last + _ONE_DAY}.get(word)
    last = {"until": period.last, "before": period.first - _ONE_DAY}.get(word)
    return Period(first, last, f"{word} {period.label}")


def _range(text: str, today: date) -> Period | None:
    for word in _RANGE_WORDS:
        if word not in text:
            continue
        start_text, _, end_text = text.partition(word)
        start = _single_period(start_text, today)
        end = _single_period(end_text, today)
        if start and end:
            return Period(start.first, end.last, f"{start.label} to {end.label}")
    return None


def read_period(text: str, today: date) -> Period | None:
    """The days that all of `text` names, as in "2008", "Oct 22, 2008", "before 2010" or "2015 to 2017"."""
    text = text.lower().replace(",", "")
    return _single_period(text, today) or _open_period(text, today) or _range(text, today)


def read_month(text: str) -> int | None:
    """The number of a month that is named in full."""
    with suppress(ValueError):
        return datetime.strptime(text, "%B").month
    return None
