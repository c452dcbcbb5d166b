"""The public API. Each method imports its machinery when called, which keeps a cold search short."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

from indexer.errors import LookalikeError
from indexer.locations import StrPath, canonical, default_collection
from retrieval.session import Session

if TYPE_CHECKING:
    from PIL.Image import Image

    from indexer.features.boxes import Box
    from indexer.features.pooling import Pooling
    from indexer.presets import Recipe
    from indexer.sync.report import IndexReport
    from retrieval.classify.labels import LabelSource
    from retrieval.classify.options import TrainingOptions
    from retrieval.results import Attribute, CheckReport, ClassifierInfo, DuplicateGroup, Hit, Info, Picture, Prediction
    from retrieval.subject import ImageInput

Paths = StrPath | Iterable[StrPath]


def _canonical_paths(groups: Iterable[Paths]) -> list[str]:
    listed = [path for group in groups for path in ([group] if isinstance(group, str | os.PathLike) else group)]
    if "" in listed:
        raise LookalikeError("a path is empty: write . for the current folder")
    return [canonical(path) for path in listed]


def _at_least_one(top: int) -> int:
    if top < 1:
        raise LookalikeError(f"top must be 1 or more, not {top}")
    return top


class Collection:
    """A set of indexed photos, kept in a folder of its own. One object may serve many threads.

    An image is a path, the bytes of an image file, or the id of an indexed picture.
    Whatever the user can put right raises `LookalikeError`.
    """

    def __init__(self, path: StrPath | None = None, *, device: str = "auto") -> None:
        self.path = Path(path or default_collection()).expanduser().absolute()
        self.session = Session(self.path, device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()

    def index(
        self,
        *paths: Paths,
        preset: "str | Recipe | None" = None,
        with_text: bool = False,
        exclude: Sequence[str] | None = None,
        ray: str | None = None,
    ) -> "IndexReport":
        """Adds folders or files and brings them up to date. With no path, refreshes every known folder."""
        from retrieval.indexing import index

        patterns = [exclude] if isinstance(exclude, str) else exclude
        return index(self.session, _canonical_paths(paths), preset, with_text, patterns, ray)

    def remove(self, *paths: Paths) -> int:
        """Forgets files or folders, and returns the number of files. Nothing on disk is touched."""
        from retrieval.indexing import remove

        return remove(self.session, _canonical_paths(paths))

    def convert(self, preset: "str | Recipe", *, ray: str | None = None) -> int:
        """Changes the preset and retrains outdated classifiers. Returns the number of pictures described."""
        from retrieval.classify.training import retrain_outdated
        from retrieval.indexing import convert

        self.session.settings()
        converted = convert(self.session, preset, ray)
        retrain_outdated(self.session)
        return converted

    def search(
        self,
        image: "ImageInput | None" = None,
        *,
        top: int = 10,
        feature: "str | Pooling | None" = None,
        box: Sequence[int] | None = None,
        text: str | None = None,
        concept: str | None = None,
        like: "Sequence[ImageInput]" = (),
        unlike: "Sequence[ImageInput]" = (),
        within: StrPath | None = None,
        folder: StrPath | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        label: str | None = None,
        copies: bool = True,
    ) -> "list[Hit]":
        """The photos that best meet all the given criteria.

        `folder`, `since`, `until` and `label` filter; `within` is a folder that is indexed first, then filtered by.
        Without `copies`, a picture with several files is one hit.
        """
        from retrieval.search.filters import Filters
        from retrieval.search.query import Query, Search

        if within is not None:
            if folder is not None:
                raise LookalikeError("give one folder to search in, not two")
            self.ensure_indexed(folder := within)
        filters = Filters(None if folder is None else os.fspath(folder), since, until, label)
        search = Search(self.session, self.session.settings(), Query(image, box, like, unlike, text, concept, feature))
        return search.hits(_at_least_one(top), filters, copies)

    def ensure_indexed(
        self, *paths: Paths, preset: "str | Recipe | None" = None, with_text: bool = False
    ) -> "IndexReport":
        """Like `index`, but a path inside a known folder does not become a folder of its own."""
        from retrieval.indexing import index

        return index(self.session, _canonical_paths(paths), preset, with_text, in_passing=True)

    def explain(self, image: "ImageInput", other: "ImageInput | None" = None, *, top: int = 5) -> "list[Attribute]":
        """The image's strongest attributes with their boxes, or those that it shares with `other`."""
        from retrieval.explanation import explain
        from retrieval.subject import subject_of

        recipe = self.session.recipe_or_default()
        second = None if other is None else subject_of(self.session, recipe, other)
        return explain(recipe, subject_of(self.session, recipe, image), second, _at_least_one(top))

    def draw(self, *panels: "tuple[ImageInput, Sequence[tuple[str, Box]]]") -> "Image":
        """Images side by side, each with its named boxes."""
        from retrieval.drawing import draw

        return draw(self.session, panels)

    def browse(
        self,
        *,
        folder: StrPath | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        label: str | None = None,
    ) -> list[int]:
        """The ids of the pictures that pass the filters, newest first."""
        from retrieval.pictures import browse
        from retrieval.search.filters import Filters

        return browse(self.session, Filters(None if folder is None else os.fspath(folder), since, until, label))

    def pictures(self, ids: Iterable[int]) -> "list[Picture]":
        """Path, size and date of each picture that the collection holds."""
        from retrieval.pictures import picture_files

        with self.session.database.reading() as connection:
            return [entries[0] for entries in picture_files(connection, ids).values()]

    def thumbnail(self, image: "ImageInput", side: int = 320) -> "Image":
        """Upright sRGB, at most `side` pixels long."""
        from retrieval.pictures import open_photo

        return open_photo(self.session, image, side).image

    def duplicates(self, *, scenes: bool = False) -> "list[DuplicateGroup]":
        """Groups of copies, best copy first. With `scenes`, different shots of one scene are grouped too."""
        from retrieval.duplicates import find_duplicates

        return find_duplicates(self.session, scenes)

    def train(
        self,
        name: str,
        labels: "LabelSource",
        *,
        method: str = "linear",
        preset: "str | Recipe | None" = None,
        options: "TrainingOptions | None" = None,
    ) -> "ClassifierInfo":
        """Trains and stores a classifier from class folders, a CSV file, or a mapping of paths or ids to labels."""
        from retrieval.classify.training import train

        return train(self.session, name, labels, method, preset, options)

    def classify(self, name: str, *paths: Paths) -> "list[Prediction]":
        """Labels the given files or folders, which need not be indexed and stay so, or else the whole collection."""
        return list(self.predictions(name, *paths))

    def predictions(self, name: str, *paths: Paths) -> "Iterator[Prediction]":
        """`classify`, one at a time."""
        from retrieval.classify.predicting import classify

        return classify(self.session, name, _canonical_paths(paths))

    def classifiers(self) -> "list[ClassifierInfo]":
        from retrieval.classify.storage import list_classifiers

        return list_classifiers(self.session)

    def labels(self, name: str) -> dict[int, list[str]]:
        """What the classifier was trained on, by picture id."""
        from retrieval.classify.storage import labels_by_picture

        return labels_by_picture(self.session, name)

    def delete_classifier(self, name: str) -> None:
        from retrieval.classify.storage import delete_classifier

        delete_classifier(self.session, name)

    def info(self) -> "Info":
        from retrieval.health import info

        return info(self.session)

    def check(self) -> "CheckReport":
        """Verifies every stored byte, and repairs what can be derived again."""
        from retrieval.health import check

        return check(self.session)

    def export(self, folder: StrPath, *, feature: "str | Pooling | None" = None) -> int:
        """Writes vectors.npy, photos.csv and photos.jsonl, and returns the number of rows."""
        from retrieval.export import export

        return export(self.session, folder, feature)

    def serve(
        self, *, host: str = "127.0.0.1", port: int = 8765, token: str | None = None, browse: bool = False
    ) -> None:
        """Runs the gallery until interrupted."""
        from retrieval.web.server import serve

        serve(self, host, port, token, browse)
