"""Files beside a photo that date and place it: XMP, and the JSON of Google Takeout."""

import os
import re
from collections.abc import Container, Sequence
from datetime import datetime

import msgspec

from indexer.decode.exif import parse_moment
from indexer.metadata.clues import Clues, first_of, valid_position
from indexer.metadata.xmp import read_xmp

MAX_SIDECAR_BYTES = 16 << 20
# Takeout cuts the names of its files to this length, before it adds a counter and ".json".
_TAKEOUT_NAME_LENGTH = 46
_TAKEOUT_VARIANT = re.compile(r"(?P<original>.*?)(?:-edited)?(?P<counter>\(\d+\))?", re.DOTALL)


class _TakeoutTime(msgspec.Struct):
    timestamp: int = 0


class _TakeoutPosition(msgspec.Struct):
    latitude: float = 0
    longitude: float = 0


class _Takeout(msgspec.Struct, rename="camel"):
    photo_taken_time: _TakeoutTime = msgspec.field(default_factory=_TakeoutTime)
    geo_data: _TakeoutPosition = msgspec.field(default_factory=_TakeoutPosition)


def possible_sidecars(path: str) -> list[str]:
    """Where the sidecars of the photo at `path` would be, the most trusted first."""
    name = os.path.basename(path)
    folder = path.removesuffix(name)
    stem, suffix = os.path.splitext(name)
    names = [f"{name}.xmp", f"{name}.XMP", f"{stem}.xmp", f"{stem}.XMP", f"{name}.json", *_takeout_names(stem, suffix)]
    return [folder + name for name in dict.fromkeys(names)]


def sidecars_of(path: str, existing: Container[str]) -> list[str]:
    return [sidecar for sidecar in possible_sidecars(path) if sidecar in existing]


def _takeout_names(stem: str, suffix: str) -> list[str]:
    """An edit shares its original's file, and the counter of "IMG(1).jpg" moves to the end: "IMG.jpg(1).json"."""
    variant = _TAKEOUT_VARIANT.fullmatch(stem)
    assert variant is not None
    names = []
    for original, counter in ((stem, ""), (variant["original"], variant["counter"] or "")):
        for start in (f"{original}{suffix}.supplemental-metadata", original + suffix, original):
            names.append(f"{start[:_TAKEOUT_NAME_LENGTH]}{counter}.json")
    return names


def read_sidecars(paths: Sequence[str]) -> Clues:
    """Raises OSError if one cannot be read just now. A damaged one says nothing."""
    found = []
    for path in paths:
        with open(path, "rb") as file:
            content = file.read(MAX_SIDECAR_BYTES)
        found.append(_read_takeout(content) if path.endswith(".json") else read_xmp(content))
    return first_of(found)


def _read_takeout(content: bytes) -> Clues:
    try:
        record = msgspec.json.decode(content, type=_Takeout, strict=False)
        timestamp = record.photo_taken_time.timestamp
        # Takeout gives no time zone. The user's own is the best guess.
        taken = parse_moment(datetime.fromtimestamp(timestamp).isoformat()) if timestamp else None
    except (ValueError, OverflowError, OSError, RecursionError):
        return Clues()
    return Clues(taken, valid_position(record.geo_data.latitude, record.geo_data.longitude))
