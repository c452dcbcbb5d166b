"""Searching, and why two images match."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.boxes import Box
from indexer.errors import LookalikeError, UnreadableError
from indexer.features.pooling import Pooling
from indexer.locations import StrPath
from indexer.progress import log
from retrieval.api.indexing import IndexingMethods
from retrieval.filters.registry import FILTERS
from retrieval.images import ImageInput, Located, image_list, located
from retrieval.options import check_top, given_among, refuse_unknown
from retrieval.render.notebook import Results
from retrieval.search.criteria.registry import CRITERIA
from retrieval.search.results import Attribute, Hit

if TYPE_CHECKING:
    from PIL.Image import Image

    from retrieval.search.query import Search
    from retrieval.search.subjects import Subject

_SETTINGS = ("top", "match", "min_score", "feature", "box", "copies")


class SearchingMethods(IndexingMethods):
    def search(
        self,
        image: ImageInput | None = None,
        *,
        top: int = 10,
        match: str | None = None,
        min_score: float | None = None,
        feature: str | Pooling | None = None,
        box: Sequence[int] | None = None,
        like: ImageInput | Sequence[ImageInput] = (),
        unlike: ImageInput | Sequence[ImageInput] = (),
        within: StrPath | None = None,
        copies: bool = True,
        **conditions: Any,
    ) -> list[Hit]:
        """The photos that best meet all the given criteria.

        `match` ("copy" or "same") and `min_score` keep only hits that are at least that sure. `conditions` are criteria
        such as `text` and `concept`, and filters such as `folder` and `since`. `within` is a folder that is indexed
        first, then filtered by. Without `copies`, a picture with several files is one hit.
        """
        has_image = image is not None or bool(image_list(like))
        if box is not None and image is None:
            raise LookalikeError("a box needs the image that it is a part of")
        if match is not None and not has_image:
            raise LookalikeError("a verdict needs an image to compare with: cut a search by words with a least score")
        if not has_image and not given_among(CRITERIA, conditions):
            refuse_unknown([*CRITERIA, *FILTERS], conditions)
            raise LookalikeError("there is nothing to search for: give an image, a text or a concept")
        options = {"top": top, "match": match, "min_score": min_score, "feature": feature, "box": box, "copies": copies}
        search = self._search(like=like, unlike=unlike, within=within, **options, **conditions)
        return Results(search.hits(None if image is None else search.subjects.one(located(image))))

    def search_many(self, images: ImageInput | Iterable[ImageInput], **options: Any) -> Iterator[list[Hit]]:
        """The hits of each image in turn, with the options of `search`. A folder stands for the images in it.

        Networks run as they do for indexing. An unreadable file in a folder is logged, and has no hits.
        """
        for _, hits in self.search_each(images, **options):
            yield hits

    def search_each(self, images: ImageInput | Iterable[ImageInput], **options: Any) -> Iterator[tuple[str, list[Hit]]]:
        """`search_many`, with each query's path, or "-" if it has none. That also names the queries without hits."""
        from indexer.parallel import parallel_map
        from indexer.sync.scope import photo_files

        search = self._search(**options)
        places: list[Located] = []
        in_folders: set[Located] = set()
        for place in map(located, image_list(images)):
            if isinstance(place, str) and os.path.isdir(place):
                files = sorted(photo_files(self._store, [place]))
                if not files:
                    raise LookalikeError(f"there is no image in the folder {place}")
                places += files
                in_folders.update(files)
            else:
                places.append(place)

        def answer(asked: "tuple[Located, Subject | UnreadableError]") -> tuple[str, list[Hit]]:
            place, subject = asked
            if not isinstance(subject, UnreadableError):
                return subject.image.name, Results(search.hits(subject))
            if not isinstance(place, str) or place not in in_folders:
                raise subject
            log.warning("Skipped: %s", subject)
            return place, Results()

        asked = zip(places, search.subjects.many(places))
        yield from parallel_map(answer, asked) if len(places) > 1 else map(answer, asked)

    def _search(
        self,
        *,
        like: ImageInput | Sequence[ImageInput] = (),
        unlike: ImageInput | Sequence[ImageInput] = (),
        within: StrPath | None = None,
        **options: Any,
    ) -> "Search":
        from retrieval.filters.selection import selected
        from retrieval.search.query import Query, Search

        settings = {name: options.pop(name) for name in _SETTINGS if name in options}
        refuse_unknown([*CRITERIA, *FILTERS], options)
        query = Query(
            like=[located(image) for image in image_list(like)],
            unlike=[located(image) for image in image_list(unlike)],
            words=given_among(CRITERIA, options),
            **settings,
        )
        if within is not None:
            if options.get("folder") is not None:
                raise LookalikeError("give one folder to search in, not two")
            self.ensure_indexed(within)
            options["folder"] = within
        self._store.features()  # An empty collection is the first thing to complain of.
        return Search(self._store, self._describer, query, selected(self._store, self.device, options))

    def explain(
        self, image: ImageInput, other: ImageInput | None = None, *, box: Sequence[int] | None = None, top: int = 5
    ) -> list[Attribute]:
        """What the image shows and where, as far as that is likely to be right. With `box`, only that part counts.

        With `other`, the region in which the two match comes first, if they do. Attributes that they share follow.
        """
        from retrieval.explanation import explain

        check_top(top)
        other_place = None if other is None else located(other)
        return explain(self._store, self._describer, located(image), other_place, box)[:top]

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
