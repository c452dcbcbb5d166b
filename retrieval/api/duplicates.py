"""Files that hold one picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.locations import StrPath
from retrieval.api.base import Base

if TYPE_CHECKING:
    from retrieval.duplicates.results import DuplicateGroup


class DuplicateMethods(Base):
    def duplicates(self, *, scenes: bool = False) -> "list[DuplicateGroup]":
        """Groups of copies, best copy first. With `scenes`, different shots of one scene are grouped too."""
        from retrieval.duplicates.groups import find_duplicates

        return find_duplicates(self._store, scenes)

    def write_duplicates_sheet(self, target: StrPath, groups: "Sequence[DuplicateGroup]") -> Path:
        """One HTML file that shows the groups."""
        from retrieval.render.contact_sheet import duplicates_sheet

        return duplicates_sheet(self._store, target, groups)
