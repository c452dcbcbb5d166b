"""What one source says about a photo, and which source is believed."""

from collections.abc import Iterable
from typing import NamedTuple

Position = tuple[float, float]


class Clues(NamedTuple):
    """A moment is YYYY-MM-DD or YYYY-MM-DDTHH:MM:SS. A position is latitude and longitude in degrees."""

    taken: str | None = None
    position: Position | None = None


class Embedded(NamedTuple):
    """What a picture's own file says."""

    taken: str | None = None
    # When an editor last saved the file: the last resort for a date.
    modified: str | None = None
    position: Position | None = None


def first_of(sources: Iterable[Clues]) -> Clues:
    """The first date and the first position, which may come from different sources."""
    taken = None
    position = None
    for clues in sources:
        taken = taken or clues.taken
        position = position or clues.position
    return Clues(taken, position)


def valid_position(latitude: float, longitude: float) -> Position | None:
    """Devices without a fix write zeros."""
    is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    if not is_on_earth or latitude == longitude == 0:
        return None
    return round(latitude, 6), round(longitude, 6)


def degrees_of(parts: Iterable[float], hemisphere: str) -> float:
    """From degrees, minutes and seconds, and one of N, S, E and W."""
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts))
    return -abs(degrees) if hemisphere.upper() in ("S", "W") else degrees
