"""Measures search by text, concept and label in a million pictures.

python -m benchmarks.million_words --work WORK --data DATA [SECTION...]

DATA holds caltech101/ and voc2012/. The large collection is synthetic, takes 11 GB, and stays in WORK.
"""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from benchmarks import synthetic
from benchmarks.table import main, row
from benchmarks.timing import medians, ours, ratio
from indexer.store import index_building
from indexer.store.classifiers import read_classifier, write_classifier
from indexer.store.settings import write_settings
from indexer.store.store import Store
from retrieval import Collection
from retrieval.search.criteria import graded

_TEXTS = "a red car; an old map; two animals; a watch on a table; sunset; a man in a hat; yellow flowers; a drawing"
_CONCEPTS = "dog boat bird chair insect fish guitar lamp"
_LABELLED_PHOTOS = 100


def _real(arguments: Namespace) -> Path:
    """VOC and a quarter of Caltech-101, with text features and a classifier of some of the Caltech classes."""
    photos = sorted((arguments.data / "caltech101").rglob("*.jpg"))[::4]
    with Collection(arguments.work / "real-words") as collection:
        collection.index(arguments.data / "voc2012", photos, with_text=True)
        if not collection.classifiers():
            collection.train("things", {str(path): path.parent.name for path in photos[-_LABELLED_PHOTOS:]})
        return collection.path


def _synthetic(arguments: Namespace, count: int) -> Path:
    target = arguments.work / f"words-{count}"
    if not target.exists():
        real = _real(arguments)
        draft = arguments.work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        paths = [f"/photos/{number // 1000}/{number}.jpg" for number in range(count)]
        synthetic.build(draft, real, paths, with_regions=False)
        with closing(Store(real)) as source, source.reading() as connection:
            classifier = read_classifier(connection, "things")
        assert classifier is not None
        with closing(Store(draft)) as store, store.writing() as connection:
            write_classifier(connection, "things", classifier.description, classifier.weights)
        draft.rename(target)
    return target


@contextmanager
def _without_text(folder: Path) -> Iterator[None]:
    with closing(Store(folder)) as store:
        settings = store.settings()
        assert settings is not None
        with store.writing() as connection:
            write_settings(connection, replace(settings, optional=()))
        try:
            yield
        finally:
            with store.writing() as connection:
                write_settings(connection, settings)


def _compare(name: str, many: Path, few: Path, *arguments: str) -> None:
    timers = [partial(ours, folder, "search", *arguments) for folder in (many, few)]
    first, _ = medians(*timers, rounds=1)
    row(f"{name}: a million / a thousand", ratio(*medians(*timers, rounds=3)), "2x")
    row("... the first such search in a million, s", first)


def speed(arguments: Namespace) -> None:
    many, few = _synthetic(arguments, 10**6), _synthetic(arguments, 1000)
    _compare("--text", many, few, "--text", "a red car")
    _compare("--concept with text features", many, few, "--concept", "dog")
    with _without_text(many), _without_text(few):
        _compare("--concept by attributes", many, few, "--concept", "dog")
    query = min((arguments.data / "caltech101").rglob("wrench/*.jpg"))
    _compare("An image with --label", many, few, str(query), "--label", "wrench")


def _report_recall(name: str, folder: Path, criterion: str, queries: list[str]) -> None:
    shares = []
    with Collection(folder) as collection:
        for query in queries:
            words: dict[str, Any] = {criterion: query}
            search = partial(collection.search, copies=False, **words)
            with patch.object(graded, "MAX_GRADED_IN_FULL", 0):
                found = {hit.id for hit in search()}
            with patch.object(graded, "MAX_GRADED_IN_FULL", 10**9):
                shares.append(np.mean([hit.id in found for hit in search()]))
    row(f"{name}: share of the full scan's top 10", f"{np.mean(shares):.3f}")


def _report_recalls(name: str, folder: Path, concepts: list[str]) -> None:
    _report_recall(f"--text, {name}", folder, "text", _TEXTS.split("; "))
    _report_recall(f"--concept with text features, {name}", folder, "concept", concepts)
    with _without_text(folder):
        _report_recall(f"--concept by attributes, {name}", folder, "concept", concepts)


def real_recall(arguments: Namespace) -> None:
    """The real photos, indexed as a large collection would be, with shortlists that suit their number."""
    folder = arguments.work / "real-compressed"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_real(arguments), folder, ignore=shutil.ignore_patterns("index"))
    with patch.object(index_building, "MAX_EXACT_ROWS", 1000), patch.object(graded, "SHORTLIST", 30):
        _report_recalls("real photos", folder, _CONCEPTS.split())


def million_recall(arguments: Namespace) -> None:
    """With two concepts only, since a full scan for one takes half a minute."""
    _report_recalls("a million", _synthetic(arguments, 10**6), _CONCEPTS.split()[:2])


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (speed, real_recall, million_recall)}, "data")
