"""The dates and position that a file holds itself."""

from PIL.ExifTags import GPS

from indexer.decode import exif
from indexer.decode.source import Source
from indexer.decode.tags import read_tags
from indexer.decode.tiff import Directory
from indexer.metadata.clues import Clues, Embedded, Position, degrees_of, first_of, valid_position
from indexer.metadata.xmp import read_xmp


def read_embedded(source: Source) -> Embedded:
    tags = read_tags(source)
    taken = None
    modified = None
    with exif.tolerating_damage():
        taken = exif.capture_moment(tags.main, tags.details)
        modified = exif.modification_moment(tags.main)
    clues = Clues(taken, _gps_position(tags.gps))
    if tags.xmp and None in clues:
        clues = first_of([clues, read_xmp(tags.xmp)])
    return Embedded(clues.taken, modified, clues.position)


def _gps_position(gps: Directory) -> Position | None:
    if GPS.GPSLatitude not in gps:
        return None
    with exif.tolerating_damage():
        latitude = _coordinate(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef, ""))
        longitude = _coordinate(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef, ""))
        return valid_position(latitude, longitude)
    return None


def _coordinate(value: tuple[float, ...] | float, hemisphere: str) -> float:
    parts = value if isinstance(value, tuple) else (value,)
    # Some phones write unused seconds as 0/0, which is read as NaN.
    known = [parts[0], *(part if part >= 0 else 0 for part in parts[1:])]
    return degrees_of(known, hemisphere[:1])
