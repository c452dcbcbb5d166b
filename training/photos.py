"""The photos that shipped arrays learn from. Benchmarks leave them out of what they score."""

import random
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from indexer.arrays import Array
from indexer.decode.photo import decode
from indexer.decode.source import read_source
from indexer.runtime.squares import square

# The first images of each Caltech-101 class.
CALTECH_TRAINING_IMAGES = 8


def _load(path: Path) -> Image.Image:
    return decode(read_source(str(path)), 600).image


def caltech(data: Path) -> list[Image.Image]:
    classes = sorted((data / "caltech101").iterdir())
    return [_load(path) for folder in classes for path in sorted(folder.iterdir())[:CALTECH_TRAINING_IMAGES]]


def flowers(data: Path, step: int) -> list[Image.Image]:
    """From the official training split."""
    numbers = sorted(loadmat(data / "flowers102/setid.mat")["trnid"][0])[::step]
    return [_load(data / f"flowers102/jpg/image_{number:05}.jpg") for number in numbers]


def scenes(folder: Path, crops: int) -> list[Image.Image]:
    """Seeded landscape and portrait crops of each wallpaper."""
    paths = (path for path in sorted(folder.rglob("*.jpg")) if not path.is_symlink() and path.stem != "screenshot")
    chance, cut = random.Random(0), []
    for path in {str(path).split("/contents")[0]: path for path in paths}.values():
        image = _load(path)
        for _ in range(crops):
            side = chance.uniform(0.5, 1) * min(image.size)
            width, height = (side, 0.75 * side) if chance.random() < 0.5 else (0.75 * side, side)
            left, top = chance.uniform(0, image.width - width), chance.uniform(0, image.height - height)
            cut.append(image.crop((left, top, left + width, top + height)))
    return cut


def squares(images: list[Image.Image], side: int) -> Array:
    return np.stack([square(image, side) for image in images])
