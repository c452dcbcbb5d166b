"""What reading a picture gives."""

from typing import NamedTuple


class Line(NamedTuple):
    text: str
    # Left, top, right and bottom, as shares of the upright picture.
    box: tuple[float, float, float, float]
