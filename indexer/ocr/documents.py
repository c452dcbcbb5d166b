"""Tells pages and screens from ordinary photos, without a network."""

import numpy as np
from PIL import ExifTags, Image

from indexer.decode import png
from indexer.decode.photo import Facts
from indexer.decode.source import Source
from indexer.decode.tags import read_tags

# A plain background: this share of the picture lies within a few grey levels.
_PLAIN_SHARE = 0.3
_PLAIN_LEVELS = 7
# Photographed paper is unevenly lit, but pale and nearly grey.
_PAPER_SHARE = 0.7
_PAPER_DARKEST = 120
_PAPER_CHROMA = 45
# Cameras take 4:3 or 3:2, and screens start at 16:10.
_SCREEN_SHAPE = 1.55


def looks_like_document(source: Source, facts: Facts, image: Image.Image) -> bool:
    """`image` is a small copy of the picture."""
    return _has_plain_background(image) or _has_paper_in_the_middle(image) or _may_be_screenshot(source, facts)


def _has_plain_background(image: Image.Image) -> bool:
    histogram = image.convert("L").histogram()
    fullest_band = np.convolve(histogram, np.ones(_PLAIN_LEVELS)).max()
    return bool(fullest_band >= _PLAIN_SHARE * image.width * image.height)


def _has_paper_in_the_middle(image: Image.Image) -> bool:
    width, height = image.size
    middle = image.crop((width // 3, height // 4, width - width // 3, height - height // 4))
    pixels = np.asarray(middle)
    darkest = pixels.min(axis=-1)
    chroma = pixels.max(axis=-1) - darkest
    return bool(np.mean((darkest >= _PAPER_DARKEST) & (chroma <= _PAPER_CHROMA)) >= _PAPER_SHARE)


def _may_be_screenshot(source: Source, facts: Facts) -> bool:
    """Catches those whose background is a photo."""
    with source.open() as file:
        is_png = file.read(len(png.SIGNATURE)) == png.SIGNATURE
    has_screen_shape = max(facts.width, facts.height) >= _SCREEN_SHAPE * min(facts.width, facts.height)
    return (is_png or has_screen_shape) and ExifTags.Base.ExposureTime not in read_tags(source).details
