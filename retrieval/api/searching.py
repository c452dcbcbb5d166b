"""Searching, and why two images match."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.boxes import Box
from indexer.errors import LookalikeError
from indexer.features.pooling import Pooling
from indexer.locations import StrPath
from retrieval.api.indexing import IndexingMethods
from retrieval.filters.registry import FILTERS
from retrieval.images import ImageInput, image_list, located
from retrieval.options import given_among, refuse_unknown
from retrieval.search.criteria.registry import CRITERIA
from retrieval.search.results import Attribute, Hit

if TYPE_CHECKING:
    from PIL.Image import Image


def _at_least_one(top: int) -> int:
    if top < 1:
        raise LookalikeError(f"top must be 1 or more, not {top}")
    return top


class SearchingMethods(IndexingMethods):
    def search(
        self,
        image: ImageInput | None = None,
        *,
        top: int = 10,
        feature: str | Pooling | None = None,
        box: Sequence[int] | None = None,
        like: ImageInput | Sequence[ImageInput] = (),
        unlike: ImageInput | Sequence[ImageInput] = (),
        within: StrPath | None = None,
        copies: bool = True,
        **conditions: Any,
    ) -> list[Hit]:
        """The photos that best meet all the given criteria.

        `conditions` are criteria such as `text` and `concept`, and filters such as `folder` and `since`. `within` is a
        folder that is indexed first, then filtered by. Without `copies`, a picture with several files is one hit.
        """
        from retrieval.filters.selection import selected
        from retrieval.search.query import Query, Search

        refuse_unknown([*CRITERIA, *FILTERS], conditions)
        if within is not None:
            if conditions.get("folder") is not None:
                raise LookalikeError("give one folder to search in, not two")
            self.ensure_indexed(within)
            conditions["folder"] = within
        query = Query(
            None if image is None else located(image),
            box,
            image_list(like),
            image_list(unlike),
            given_among(CRITERIA, conditions),
            feature,
        )
        search = Search(self._store, self._describer, query)
        return search.hits(_at_least_one(top), selected(self._store, self.device, conditions), copies)

    def explain(self, image: ImageInput, other: ImageInput | None = None, *, top: int = 5) -> list[Attribute]:
        """The image's strongest attributes with their boxes, or those that it shares with `other`."""
        from retrieval.explanation import explain

        first = self._describer.describe(image)
        second = None if other is None else self._describer.describe(other)
        return explain(self._store.features_or_default(), first, second, _at_least_one(top))

    def draw(self, *panels: tuple[ImageInput, Sequence[tuple[str, Box]]], into: StrPath | None = None) -> "Image":
        """Images side by side, each with its named boxes. `into` names a new file to save that in, too."""
        from retrieval.outputs import save_picture
        from retrieval.render.drawing import draw

        picture = draw(self._store, panels)
        if into is not None:
            save_picture(self._store, picture, into)
        return picture

    def write_search_sheet(self, target: StrPath, results: Sequence[tuple[str | bytes | None, list[Hit]]]) -> Path:
        """One HTML file that shows each query image, if there is one, with its hits."""
        from retrieval.render.contact_sheet import search_sheet

        return search_sheet(self._store, target, results)
