"""Vectors and scores, for people who work with data sets."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.arrays import Array
from indexer.features.pooling import Pooling
from indexer.locations import StrPath
from retrieval.api.classifying import ClassifyingMethods, Images

if TYPE_CHECKING:
    from retrieval.classify.labels import LabelSource
    from retrieval.classify.results import Score


class DatasetMethods(ClassifyingMethods):
    def score(self, name: str, labels: "LabelSource", *, report: StrPath | None = None) -> "Score":
        """Measures a classifier on labelled images, which are not added. `report` is a folder for a page and plots."""
        from retrieval.classify.scoring import run_trial, score_of

        if report is None:
            return score_of(run_trial(self._store, self._describer, name, labels))
        from retrieval.outputs import check_output
        from retrieval.render.classifier_report import SCORE_FILES, write_score_report

        for file in SCORE_FILES:
            check_output(self._store, Path(report, file))
        trial = run_trial(self._store, self._describer, name, labels)
        score = score_of(trial)
        write_score_report(self._store, Path(report), trial, score)
        return score

    def embed(self, *images: Images, text: str | Sequence[str] = (), feature: str | Pooling | None = None) -> Array:
        """Unit vectors, float32: a row for each image, then one for each text. They are those that `export` writes.

        Only the feature "text" places images among texts, so that is the default when a text is given.
        """
        from retrieval.export import embed

        texts = [text] if isinstance(text, str) else list(text)
        return embed(self._store, self._describer, self._images_in(images), texts, feature)

    def export(self, folder: StrPath, *, feature: str | Pooling | None = None) -> int:
        """Writes vectors.npy, vectors.json, photos.csv and photos.jsonl, and returns the number of rows."""
        from retrieval.export import export

        return export(self._store, folder, feature)
