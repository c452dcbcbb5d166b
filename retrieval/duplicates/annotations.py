"""What people and cameras have written into a file: deleting its only holder would lose it."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, Image, IptcImagePlugin

from indexer.decode.exif import capture_moment, tolerating_damage
from indexer.decode.source import Source
from indexer.decode.tags import Tags
from indexer.metadata.embedded import read_embedded

_Tag = ExifTags.Base
_EXIF_KINDS = {
    _Tag.Model: "camera",
    _Tag.Rating: "rating",
    _Tag.ImageDescription: "caption",
    _Tag.UserComment: "caption",
    _Tag.XPTitle: "caption",
    _Tag.XPComment: "caption",
    _Tag.XPSubject: "caption",
    _Tag.XPKeywords: "keyword",
    _Tag.Artist: "credit",
    _Tag.XPAuthor: "credit",
    _Tag.Copyright: "credit",
}
# By the name of the property, whatever its namespace.
_XMP_KINDS = {
    **dict.fromkeys(("Rating", "Label", "ColorLabel", "PickLabel"), "rating"),
    **dict.fromkeys(("title", "description", "Headline", "UserComment"), "caption"),
    **dict.fromkeys(("subject", "hierarchicalSubject", "TagsList"), "keyword"),
    **dict.fromkeys(("PersonInImage", "PersonDisplayName", "Name"), "name"),
    **dict.fromkeys(("creator", "rights", "Credit"), "credit"),
    **dict.fromkeys(("Location", "City", "State", "Country"), "place"),
}
_IPTC_KINDS = {5: "caption", 25: "keyword", 80: "credit", 90: "place", 116: "credit", 120: "caption"}
# PNG text that programs write about themselves, or that is read as EXIF or XMP.
_ROUTINE_PNG_TEXT = ("Software", "XML:", "Raw profile", "date:", "exif:", "icc:", "jpeg:")
# The first eight bytes of a user comment name its encoding.
_COMMENT_HEADER = 8


class Annotation(NamedTuple):
    kind: str
    value: str


def annotations_of(source: Source, tags: Tags, image: Image.Image) -> set[Annotation]:
    found: set[Annotation] = set()
    for reader in (_date_and_position(source), _from_exif(tags), _from_xmp(tags), _from_iptc(image), _from_png(image)):
        with tolerating_damage():
            found.update(reader)
    return {annotation for annotation in found if annotation.value not in ("", "0")}


def shutter_moment(tags: Tags) -> str | None:
    """To the fraction of a second, which tells the frames of a burst apart."""
    moment = capture_moment(tags.main, tags.details)
    return moment and moment + _text(tags.details.get(_Tag.SubsecTimeOriginal, ""))


def _text(value: object) -> str:
    """Only for comparing, so the encoding does not matter."""
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return text.replace("\0", "").strip()


def _date_and_position(source: Source) -> Iterator[Annotation]:
    embedded = read_embedded(source)
    if embedded.taken:
        day, _, time = embedded.taken.partition("T")
        yield Annotation("date", day)
        yield Annotation("time of day", time)
    if embedded.position:
        latitude, longitude = embedded.position
        yield Annotation("position", f"{latitude:.4f} {longitude:.4f}")


def _from_exif(tags: Tags) -> Iterator[Annotation]:
    values = {tag: directory[tag] for directory in (tags.main, tags.details) for tag in _EXIF_KINDS if tag in directory}
    for tag, value in values.items():
        if tag == _Tag.UserComment and isinstance(value, bytes):
            value = value[_COMMENT_HEADER:]
        yield Annotation(_EXIF_KINDS[tag], _text(value))


def _from_xmp(tags: Tags) -> Iterator[Annotation]:
    """A property is an attribute, or an element with its text or a list inside."""
    if not tags.xmp:
        return
    for element in ElementTree.fromstring(tags.xmp.rstrip(b"\0 \n")).iter():
        properties = list(element.attrib.items())
        if _local_name(element.tag) in _XMP_KINDS:
            properties += [(element.tag, text) for text in element.itertext()]
        for name, value in properties:
            if _local_name(name) in _XMP_KINDS:
                yield Annotation(_XMP_KINDS[_local_name(name)], value.strip())


def _local_name(name: str) -> str:
    return name.rpartition("}")[2]


def _from_iptc(image: Image.Image) -> Iterator[Annotation]:
    for (record, number), values in (IptcImagePlugin.getiptcinfo(image) or {}).items():  # type: ignore[arg-type]
        if record == 2 and number in _IPTC_KINDS:
            for value in values if isinstance(values, list) else [values]:
                yield Annotation(_IPTC_KINDS[number], _text(value or ""))


def _from_png(image: Image.Image) -> Iterator[Annotation]:
    if image.format == "PNG":
        for key, value in image.info.items():
            if isinstance(value, str) and not str(key).startswith(_ROUTINE_PNG_TEXT):
                yield Annotation("caption", value.strip())
