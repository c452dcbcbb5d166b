"""The features that `index --with NAME` adds to any preset. It imports nothing heavy, so that help is instant."""

from typing import NamedTuple


class Declaration(NamedTuple):
    name: str
    # "module:Class" of a Feature that takes no arguments.
    implementation: str
    # Whether `--feature NAME` can rank images by it.
    ranks_images: bool = False


DECLARED = (
    Declaration("text", "indexer.features.text:Text"),
    Declaration("ocr", "indexer.features.ocr:Ocr"),
)

NAMES = tuple(declaration.name for declaration in DECLARED)
RANKING_NAMES = tuple(declaration.name for declaration in DECLARED if declaration.ranks_images)
