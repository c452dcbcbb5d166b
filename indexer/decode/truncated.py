"""What can be saved of a file that ends early."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from indexer.decode.opening import open_image
from indexer.decode.source import Source

_END_OF_JPEG = b"\xff\xd9"


def salvage(image: Image.Image, source: Source, side: int) -> Image.Image:
    """The pixels decoded so far. Pillow's own switch for this is global and does not say when it was needed."""
    if image.format in ("JPEG", "MPO"):
        # The decoder holds back a progressive picture until it sees the end marker.
        again: Image.Image = Image.open(io.BytesIO(source.read() + _END_OF_JPEG), formats=["JPEG"])
        again.draft("RGB", (side, side))
    else:
        again = open_image(io.BytesIO(source.read()))
        _decode_until_the_end(again)
    again.load()
    return again


def _decode_until_the_end(image: Any) -> None:
    # A failed load keeps its pixels only if their memory was set aside before it began.
    image.load_prepare()
    with suppress(OSError):
        image.load()
    image.tile = []


def decoded_share(image: Image.Image, bottom_up: bool) -> float:
    """The rows that never arrived are the last ones, all in one flat colour."""
    rows = np.asarray(image.resize((32, 200), Image.Resampling.NEAREST).convert("L"))
    if bottom_up:
        rows = rows[::-1]
    filled = np.flatnonzero((rows != rows[-1, -1]).any(axis=1))
    return (filled[-1] + 1) / len(rows) if len(filled) else 0.0
