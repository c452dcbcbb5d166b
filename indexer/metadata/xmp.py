"""The date and position in an XMP packet."""

from xml.etree import ElementTree

from indexer.decode.exif import parse_moment, tolerating_damage
from indexer.metadata.clues import Clues, Position, degrees_of, first_of, valid_position

_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_DATES = (
    _EXIF + "DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    _EXIF + "DateTimeDigitized",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)


def read_xmp(packet: bytes) -> Clues:
    properties = _properties(packet)
    dates = [Clues(parse_moment(properties.get(name))) for name in _DATES]
    return Clues(first_of(dates).taken, _position(properties))


def _properties(packet: bytes) -> dict[str, str]:
    """Writers are free to give a property as an attribute or as an element."""
    properties: dict[str, str] = {}
    with tolerating_damage():
        for element in ElementTree.fromstring(packet.strip(b"\0 \t\r\n")).iter():
            for name, value in element.attrib.items():
                properties.setdefault(name, value)
            properties.setdefault(element.tag, element.text or "")
    return properties


def _position(properties: dict[str, str]) -> Position | None:
    try:
        latitude = _coordinate(properties[_EXIF + "GPSLatitude"])
        longitude = _coordinate(properties[_EXIF + "GPSLongitude"])
    except (KeyError, ValueError):
        return None
    return valid_position(latitude, longitude)


def _coordinate(text: str) -> float:
    """Written as "43,28.04N" or "43,28,2N"."""
    text = text.strip()
    numbers = text.rstrip("NSEW")
    return degrees_of(map(float, numbers.split(",")), text.removeprefix(numbers))
