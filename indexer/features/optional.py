"""The features beside those of a preset: the ones that `index --with NAME` adds, and those that need no network."""

from pkgutil import resolve_name

from indexer.features.feature import Feature
from indexer.features.metadata import Metadata
from indexer.optional_features import DECLARED

OPTIONAL: dict[str, Feature] = {
    declaration.name: resolve_name(declaration.implementation)() for declaration in DECLARED
}

# Every collection has these, whatever its preset.
ALWAYS: tuple[Feature, ...] = (Metadata(),)
