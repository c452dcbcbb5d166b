"""Vectors and scores, for people who work with data sets."""

from indexer.features.pooling import Pooling
from indexer.locations import StrPath
from retrieval.api.base import Base


class DatasetMethods(Base):
    def export(self, folder: StrPath, *, feature: str | Pooling | None = None) -> int:
        """Writes vectors.npy, photos.csv and photos.jsonl, and returns the number of rows."""
        from retrieval.export import export

        return export(self._store, folder, feature)
