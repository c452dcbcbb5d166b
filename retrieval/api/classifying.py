"""Training classifiers, keeping their labels, and labelling photos with them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.presets import Recipe
from retrieval.api.base import Base, canonical_paths
from retrieval.images import ImageInput, image_list
from retrieval.render.notebook import Results

if TYPE_CHECKING:
    from retrieval.classify.labels import LabelSource
    from retrieval.classify.options import TrainingOptions
    from retrieval.classify.results import ClassifierInfo, Prediction, SuspectedLabel

Images = ImageInput | Iterable[ImageInput]


def _class_list(classes: str | Sequence[str]) -> list[str]:
    """A string holds them parted by commas."""
    if isinstance(classes, str):
        return [name for name in classes.split(",") if name.strip()]
    return list(classes)


def _flattened(groups: Iterable[Images]) -> list[ImageInput]:
    return [image for group in groups for image in image_list(group)]


class ClassifyingMethods(Base):
    def train(
        self,
        name: str,
        labels: "LabelSource | None" = None,
        *,
        classes: str | Sequence[str] | None = None,
        method: str | None = None,
        preset: str | Recipe | None = None,
        options: "TrainingOptions | None" = None,
        keep_maps: bool = False,
    ) -> "ClassifierInfo":
        """Trains and stores a classifier from class folders, a table, or a mapping of paths or ids to labels.

        With `classes` it needs only their names. With neither, it trains again on its stored labels.
        With `keep_maps`, the maps that `pca-svm` and `scnn` extract stay in the collection for another run.
        """
        if classes is None:
            from retrieval.classify.training import train

            return train(self._store, self.device, name, labels, method, preset, options, keep_maps)
        from retrieval.classify.words import train_from_words

        if labels is not None or method or options:
            raise LookalikeError("a classifier from class names takes no labels, method or options")
        return train_from_words(self._store, self._describer.engine, name, _class_list(classes))

    def classify(self, name: str, *images: Images) -> "list[Prediction]":
        """Labels the given images or folders, which need not be indexed and stay so, or else the whole collection."""
        return Results(self.predictions(name, *images))

    def predictions(self, name: str, *images: Images) -> "Iterator[Prediction]":
        """`classify`, one at a time."""
        from retrieval.classify.predicting import classify_collection, classify_images

        if not images:
            return classify_collection(self._store, self.device, name)
        return classify_images(self._store, self._describer, name, self._images_in(images))

    def _images_in(self, groups: Iterable[Images]) -> list[ImageInput]:
        """In the order given. A folder stands for the images in it, sorted."""
        from indexer.sync.scope import photo_files

        images: list[ImageInput] = []
        for image in _flattened(groups):
            if not isinstance(image, str | os.PathLike) or os.path.isfile(image):
                images.append(image)
                continue
            files = photo_files(self._store, canonical_paths([image]))
            if not files:
                raise LookalikeError(f"there are no photos in {image}")
            images += sorted(files)
        return images

    def decisions(self, name: str, paths: Sequence[StrPath], *, keep_maps: bool = False) -> Array:
        """[paths, classes] for indexed files: the classifier's raw values, positive where a class applies."""
        from retrieval.classify.predicting import decisions_on

        return decisions_on(self._store, self.device, name, canonical_paths([paths]), keep_maps)

    def classifiers(self) -> "list[ClassifierInfo]":
        from retrieval.classify.storage import descriptions

        return [description.info for description in descriptions(self._store).values()]

    def create_classifier(
        self, name: str, classes: str | Sequence[str] = (), *, multi_label: bool | None = None
    ) -> "ClassifierInfo":
        """An untrained classifier, to collect labels in. One that exists only gains the classes that it lacks."""
        from retrieval.classify.labelling import create_classifier

        return create_classifier(self._store, name, _class_list(classes), multi_label)

    def delete_classifier(self, name: str) -> None:
        """With its labels."""
        from retrieval.classify.storage import delete_classifier

        delete_classifier(self._store, name)

    def save_classifier(self, name: str, file: StrPath) -> Path:
        """Without its labels."""
        from retrieval.classify.sharing import save_to_file

        return save_to_file(self._store, name, file)

    def load_classifier(self, file: StrPath, name: str | None = None) -> "ClassifierInfo":
        """One that a collection of the same preset saved. By default it keeps its name."""
        from retrieval.classify.sharing import load_from_file

        return load_from_file(self._store, file, name)

    def rename_class(self, name: str, old: str, new: str) -> "ClassifierInfo":
        from retrieval.classify.labelling import rename_class

        return rename_class(self._store, name, old, new)

    def remove_class(self, name: str, label: str) -> "ClassifierInfo":
        """Only one that has no labels, and that the classifier does not predict."""
        from retrieval.classify.labelling import remove_class

        return remove_class(self._store, name, label)

    def label(
        self, name: str, *images: Images, add: str | None = None, remove: str | None = None, only: bool = False
    ) -> None:
        """Stores a label of indexed pictures, or takes one away. With `only`, they lose all their other labels."""
        from retrieval.classify.labelling import label_pictures

        label_pictures(self._store, name, self._images_in(images), add, remove, only)

    def labels(self, name: str) -> dict[int, list[str]]:
        """The stored labels, by picture id. Those of absent pictures are kept, and are listed when they return."""
        from retrieval.classify.labelling import labels_by_picture

        return labels_by_picture(self._store, name)

    def suspected_labels(self, name: str) -> "list[SuspectedLabel]":
        """The stored labels that the others contradict, the surest first."""
        from retrieval.classify.review import suspected_labels

        return Results(suspected_labels(self._store, name))
