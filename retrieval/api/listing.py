"""The photos that pass some filters, without a query."""

import builtins
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from retrieval.api.base import Base
from retrieval.filters.registry import FILTERS
from retrieval.options import check_top, refuse_unknown
from retrieval.render.notebook import Results

if TYPE_CHECKING:
    from retrieval.filters.selection import Selection
    from retrieval.pictures import Picture, Place, Timeline


class ListingMethods(Base):
    """In this class the method `list` hides the type, which is therefore written `builtins.list`."""

    def _filtered(self, filters: dict[str, Any]) -> "Selection":
        from retrieval.filters.selection import filtered

        refuse_unknown(FILTERS, filters)
        self._store.features()  # Says so if the collection is empty.
        return filtered(self._store, self.device, filters)

    def list(self, *, top: int | None = None, **filters: Any) -> "builtins.list[Picture]":
        """Each file that passes the filters, newest first and the undated last."""
        from retrieval.filters.selection import report_undated
        from retrieval.pictures import newest_files

        if top is not None:
            check_top(top)
        selection = self._filtered(filters)
        report_undated(self._store, self.device, filters)
        with self._store.reading() as connection:
            return Results(newest_files(connection, selection.as_conditions(connection), top))

    def timeline(self, **filters: Any) -> "Timeline":
        """The ids of the pictures that pass the filters, newest first, with the number in each month."""
        from retrieval.pictures import timeline

        selection = self._filtered(filters)
        undated = self.undated(**filters)
        with self._store.reading() as connection:
            return timeline(connection, selection.as_conditions(connection), undated)

    def browse(self, **filters: Any) -> builtins.list[int]:
        """The ids of the pictures that pass the filters, newest first and the undated last."""
        return self.timeline(**filters).ids

    def undated(self, **filters: Any) -> int:
        """How many pictures pass the other filters, but are left out for having no date."""
        from retrieval.filters.selection import count_undated

        refuse_unknown(FILTERS, filters)
        return count_undated(self._store, self.device, filters)

    def pictures(self, ids: Iterable[int]) -> "builtins.list[Picture]":
        """Path, size, date and place of each picture that the collection holds."""
        from retrieval.pictures import earliest, picture_files

        with self._store.reading() as connection:
            return Results(earliest(entries) for entries in picture_files(connection, ids).values())

    def places(self) -> "builtins.list[Place]":
        """The towns, regions and countries of the photos, the most photographed first."""
        from retrieval.pictures import places

        with self._store.reading() as connection:
            return places(connection)

    def folder_names(self) -> builtins.list[str]:
        """The names of the folders that hold photos, directly or further down."""
        from indexer.store.listing import folders_with_photos
        from retrieval.filters.name import above_the_roots

        with self._store.reading() as connection:
            shared = above_the_roots(connection)
            folders = folders_with_photos(connection)
        names = {name for folder in folders for name in folder.removeprefix(shared).split(os.sep)}
        return sorted(names - {""})
