"""Lookalike's Python API: `from retrieval import Collection`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indexer.errors import LookalikeError
    from indexer.features.feature import VectorFeature
    from indexer.features.pooling import Pooling
    from indexer.presets import PRESETS
    from retrieval.classify.options import TrainingOptions
    from retrieval.collection import Collection

__all__ = ["PRESETS", "Collection", "LookalikeError", "Pooling", "TrainingOptions", "VectorFeature"]

_HOMES = {
    "Collection": "retrieval.collection",
    "LookalikeError": "indexer.errors",
    "PRESETS": "indexer.presets",
    "Pooling": "indexer.features.pooling",
    "TrainingOptions": "retrieval.classify.options",
    "VectorFeature": "indexer.features.feature",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `lookalike --help` loads neither numpy nor SQLAlchemy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
