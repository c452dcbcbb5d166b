"""Files that hold one picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.locations import StrPath, canonical
from retrieval.api.base import Paths, listed_paths
from retrieval.api.indexing import IndexingMethods
from retrieval.render.notebook import Results

if TYPE_CHECKING:
    from retrieval.duplicates.results import DuplicateGroup


class DuplicateMethods(IndexingMethods):
    def duplicates(self, *folders: Paths, scenes: bool = False) -> "list[DuplicateGroup]":
        """Groups of copies, each with its keeper first. Deleting all their `extras` loses nothing.

        With `folders`, only their files count. One in which no photo is known yet is indexed first.
        With `scenes`, the groups are shots and edits of one scene, and have no extras.
        """
        from retrieval.scope import Scope, indexed_spelling

        unknown = [folder for folder in listed_paths(folders) if not indexed_spelling(self._store, folder)]
        if unknown:
            self.ensure_indexed(unknown)
        scope = Scope(self._stored_paths(*folders))
        if scenes:
            from retrieval.duplicates.scenes import find_scenes

            return Results(find_scenes(self._store, scope))
        from retrieval.duplicates.groups import find_duplicates

        return Results(find_duplicates(self._store, scope))

    def choose_keeper(self, path: StrPath) -> None:
        """From now on this file heads its group. A file that holds more than it does is still no extra."""
        from retrieval.duplicates.choices import choose_keeper

        choose_keeper(self._store, self._stored_paths(path)[0])

    def dismiss_duplicates(self, paths: Paths, *, scenes: bool = False) -> None:
        """Hides the group of these files for good, wherever they move. None of them is an extra again."""
        from retrieval.duplicates.choices import dismiss

        dismiss(self._store, self._stored_paths(paths), scenes)

    def restore_duplicates(self, paths: Paths | None = None, *, scenes: bool = False) -> None:
        """Undoes `choose_keeper` and `dismiss_duplicates` for these files, or for all."""
        from retrieval.duplicates.choices import restore

        restore(self._store, None if paths is None else self._stored_paths(paths), scenes)

    def write_duplicates_sheet(self, target: StrPath, groups: "Sequence[DuplicateGroup]") -> Path:
        """One HTML file that shows the groups."""
        from retrieval.render.contact_sheet import duplicates_sheet

        return duplicates_sheet(self._store, target, groups)

    def _stored_paths(self, *paths: Paths) -> list[str]:
        from retrieval.scope import indexed_spelling

        return [indexed_spelling(self._store, path) or canonical(path) for path in listed_paths(paths)]
