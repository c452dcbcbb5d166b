"""Orientation and date, from EXIF that may be broken."""

import re
from contextlib import suppress
from datetime import date

from PIL import ExifTags, Image

TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation_of(image: Image.Image) -> int:
    with suppress(Exception):  # Pillow raises almost anything on broken EXIF.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in TRANSPOSES:
            return int(orientation)
    return 1


def date_taken(image: Image.Image) -> str | None:
    """As YYYY-MM-DD."""
    with suppress(Exception):
        exif = image.getexif()
        text = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal) or exif.get(ExifTags.Base.DateTime)
        if text:
            return date(*map(int, re.findall(r"\d+", text)[:3])).isoformat()
    return None


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation >= 5 else size
