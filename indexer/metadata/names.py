"""The date in a file's name, as phones, messengers and screenshot tools write it."""

import re
from datetime import date

from indexer.decode.exif import parse_moment

_DATED_NAME = re.compile(
    r"""
    (?<![0-9a-z]) [a-z]*            # The start of a word, so that nothing is found inside a hash.
    (?P<year>19\d\d|20\d\d) (?P<separator>[-_. ]?) (?P<month>\d\d) (?P=separator) (?P<day>\d\d)
    (?:
        (?: [-_T ]{0,3} | [ ][a-z]{1,3}[ ] )   # "at", in the system's language
        (?P<hour>[01]\d|2[0-3]|\d(?=\.)) (?P<colon>[-_.:]?) (?P<minute>[0-5]\d) (?P=colon) (?P<second>[0-5]\d)
        (?:\d{3})? (?:\s?(?P<half>[AP]M))?
        (?!\d)
    |
        (?![0-9a-z])
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


def moment_in_name(name: str) -> str | None:
    for match in _DATED_NAME.finditer(name):
        text = f"{match['year']}-{match['month']}-{match['day']}"
        if match["hour"]:
            text += f"T{_hour_of(match)}:{match['minute']}:{match['second']}"
        moment = parse_moment(text)
        if moment and int(match["year"]) <= date.today().year + 1:
            return moment
    return None


def _hour_of(match: re.Match[str]) -> int:
    hour = int(match["hour"])
    if match["half"] is None:
        return hour
    return hour % 12 + (12 if match["half"].upper() == "PM" else 0)
