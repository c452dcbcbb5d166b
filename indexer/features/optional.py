"""The features that `index --with NAME` adds to any preset, and those that need no network."""

from indexer.features.feature import Feature
from indexer.features.metadata import Metadata
from indexer.features.ocr import Ocr
from indexer.features.text import Text

OPTIONAL: dict[str, Feature] = {feature.name: feature for feature in (Text(), Ocr())}

# Every collection has these, whatever its preset.
ALWAYS: tuple[Feature, ...] = (Metadata(),)
