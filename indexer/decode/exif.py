"""Orientation and dates, from EXIF that may be broken."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time

from PIL import ExifTags, Image

from indexer.decode.tiff import Directory

TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_MOMENT = re.compile(r"\s*(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)(?:[T :]+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?)?")
_FIRST_PHOTOGRAPH = 1826
# What a clock that was never set writes: the epochs of Unix and of QuickTime.
_UNSET_CLOCKS = ("1970-01-01T00:00:00", "1904-01-01T00:00:00")


@contextmanager
def tolerating_damage() -> Iterator[None]:
    """Broken metadata raises almost anything, and is no reason to give up a picture."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        pass


def orientation_of(image: Image.Image) -> int:
    with tolerating_damage():
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        if orientation in TRANSPOSES:
            return int(orientation)
    return 1


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation >= 5 else size


def parse_moment(text: object) -> str | None:
    """A date of EXIF or XMP as YYYY-MM-DD, or YYYY-MM-DDTHH:MM:SS on the local clock. None if it is not valid."""
    if isinstance(text, bytes):
        text = text.decode("latin-1")
    match = _MOMENT.match(text) if isinstance(text, str) else None
    if match is None:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
    try:
        moment = date(year, month, day).isoformat()
    except ValueError:
        return None
    if match[4] is not None and hour < 24 and minute < 60 and second < 60:
        moment += f"T{time(hour, minute, second)}"
    return None if year < _FIRST_PHOTOGRAPH or moment in _UNSET_CLOCKS else moment


def capture_moment(main: Directory, details: Directory) -> str | None:
    """The original date, or else the digitised one. Some RAW formats keep them in the main directory."""
    for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized):
        moment = parse_moment(details.get(tag)) or parse_moment(main.get(tag))
        if moment:
            return moment
    return None


def modification_moment(main: Directory) -> str | None:
    return parse_moment(main.get(ExifTags.Base.DateTime))


def day_taken(main: Directory, details: Directory) -> str | None:
    """As YYYY-MM-DD, by EXIF alone."""
    with tolerating_damage():
        moment = capture_moment(main, details) or modification_moment(main)
        return moment and moment[:10]
    return None


def date_taken(image: Image.Image) -> str | None:
    with tolerating_damage():
        main = image.getexif()
        return day_taken(main, main.get_ifd(ExifTags.IFD.Exif))
    return None
