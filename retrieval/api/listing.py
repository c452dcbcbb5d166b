"""The photos that pass some filters, without a query."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from retrieval.api.base import Base
from retrieval.filters.registry import FILTERS
from retrieval.options import refuse_unknown

if TYPE_CHECKING:
    from retrieval.pictures import Picture


class ListingMethods(Base):
    def browse(self, **filters: Any) -> list[int]:
        """The ids of the pictures that pass the filters, newest first."""
        from indexer.store.metadata import newest_first
        from retrieval.filters.selection import selected

        refuse_unknown(FILTERS, filters)
        self._store.features()
        allowed = selected(self._store, self.device, filters).ids
        with self._store.reading() as connection:
            ids = np.array(newest_first(connection))
        return (ids if allowed is None else ids[np.isin(ids, allowed)]).tolist()

    def pictures(self, ids: Iterable[int]) -> "list[Picture]":
        """Path, size and date of each picture that the collection holds."""
        from retrieval.pictures import picture_files

        with self._store.reading() as connection:
            return [entries[0] for entries in picture_files(connection, map(int, ids)).values()]
