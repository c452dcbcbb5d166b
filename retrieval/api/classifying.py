"""Training classifiers, and labelling photos with them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from indexer.arrays import Array
from indexer.locations import StrPath
from indexer.presets import Recipe
from retrieval.api.base import Base, Paths, canonical_paths

if TYPE_CHECKING:
    from retrieval.classify.labels import LabelSource
    from retrieval.classify.options import TrainingOptions
    from retrieval.classify.results import ClassifierInfo, Prediction


class ClassifyingMethods(Base):
    def train(
        self,
        name: str,
        labels: "LabelSource",
        *,
        method: str = "linear",
        preset: str | Recipe | None = None,
        options: "TrainingOptions | None" = None,
        keep_maps: bool = False,
    ) -> "ClassifierInfo":
        """Trains and stores a classifier from class folders, a CSV file, or a mapping of paths or ids to labels.

        With `keep_maps`, the maps that `pca-svm` and `scnn` extract stay in the collection for another run.
        """
        from retrieval.classify.training import train

        return train(self._store, self.device, name, labels, method, preset, options, keep_maps)

    def classify(self, name: str, *paths: Paths) -> "list[Prediction]":
        """Labels the given files or folders, which need not be indexed and stay so, or else the whole collection."""
        return list(self.predictions(name, *paths))

    def predictions(self, name: str, *paths: Paths) -> "Iterator[Prediction]":
        """`classify`, one at a time."""
        from retrieval.classify.predicting import classify

        return classify(self._store, self._describer, name, canonical_paths(paths))

    def decisions(self, name: str, paths: Sequence[StrPath], *, keep_maps: bool = False) -> Array:
        """[paths, classes] for indexed files: the classifier's raw values, positive where a class applies."""
        from retrieval.classify.predicting import decisions_on

        return decisions_on(self._store, self.device, name, canonical_paths(paths), keep_maps)

    def classifiers(self) -> "list[ClassifierInfo]":
        from retrieval.classify.storage import list_classifiers

        return list_classifiers(self._store)

    def labels(self, name: str) -> dict[int, list[str]]:
        """What the classifier was trained on, by picture id."""
        from retrieval.classify.storage import labels_by_picture

        return labels_by_picture(self._store, name)

    def delete_classifier(self, name: str) -> None:
        from retrieval.classify.storage import delete_classifier

        delete_classifier(self._store, name)
