"""Pictures as the squares that networks take, made with Pillow."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from indexer.arrays import Array
from indexer.decode.photo import Facts, decode
from indexer.decode.source import Source
from indexer.errors import LookalikeError

# What became of a file: its facts if it was decoded, else the reason why not.
Decoded = Facts | LookalikeError | MemoryError


def square(image: Image.Image, side: int, box: Sequence[float] | Array = (0, 0, 1, 1)) -> Array:
    left, top, right, bottom = map(float, box)
    width, height = image.size
    area = (left * width, top * height, right * width, bottom * height)
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, area))


def decode_squares(sources: Sequence[Source], side: int) -> tuple[Array, list[Decoded]]:
    """The readable pictures squeezed into squares, and what became of every source."""
    squares = []
    outcomes: list[Decoded] = []
    for source in sources:
        try:
            photo = decode(source, side)
            squares.append(square(photo.image, side))
        except (LookalikeError, MemoryError) as error:
            outcomes.append(error)
        else:
            outcomes.append(photo.facts)
    return np.array(squares), outcomes
