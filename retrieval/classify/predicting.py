"""Labels pictures with a stored classifier."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from indexer.arrays import Array
from indexer.crawl import Crawler
from indexer.errors import LookalikeError
from indexer.features.boxes import in_pixels
from indexer.locations import cache_folder
from indexer.progress import log
from indexer.store import catalog, parts
from indexer.store.schema import files
from retrieval.classify import storage
from retrieval.classify.examples import MARGIN_LOG_ODDS, Decisions, Examples, method_named
from retrieval.results import ClassifierInfo, Prediction
from retrieval.session import Session


def usable_classifier(session: Session, name: str) -> storage.Classifier:
    classifier, recipe = storage.load_classifier(session, name), session.recipe_or_default()
    if classifier.description.recipe not in (None, recipe.key):
        raise LookalikeError(
            f"{name} was trained on another preset: train it again, or run lookalike convert {recipe.name}"
        )
    return classifier


def decide(
    session: Session, classifier: storage.Classifier, ids: Sequence[int], maps_cache: Path | None = None
) -> Iterator[tuple[Sequence[int], Decisions]]:
    """Block by block."""
    description, start = classifier.description, 0
    examples = Examples(session, session.recipe_or_default(), ids, maps_cache)
    if ids:
        for block in method_named(description.info.method).decide(examples, classifier.weights, description.options):
            yield ids[start : (start := start + len(block.values))], block


def _applying(info: ClassifierInfo, values: Array) -> Array:
    """[pictures, classes]. The best class always applies."""
    best = values.argmax(axis=1)[:, None] == np.arange(values.shape[1])
    return best | (values > 0) if info.multi_label else best


def _predictions(session: Session, classifier: storage.Classifier, homes: dict[int, list[str]]) -> Iterator[Prediction]:
    info = classifier.description.info
    for ids, (values, boxes) in decide(session, classifier, list(homes)):
        with session.database.reading() as connection:
            rows = {} if boxes is None else catalog.picture_rows(connection, ids)
        scores = (0.5 + 0.5 * np.tanh(MARGIN_LOG_ODDS / 2 * values.max(axis=1).astype(float))).round(4).tolist()
        for at, (picture, best, applying) in enumerate(zip(ids, values.argmax(axis=1), _applying(info, values))):
            labels = (
                [info.classes[one] for one in np.argsort(-values[at]) if applying[one]] if info.multi_label else None
            )
            box = None if boxes is None else in_pixels(boxes[at, best], rows[picture].width, rows[picture].height)
            yield from (
                Prediction(path, info.classes[best], scores[at], picture, labels, box) for path in homes[picture]
            )


def _every_picture(session: Session, classifier: storage.Classifier, ids: Array | None = None) -> dict[int, list[str]]:
    recipe = session.settings().recipe
    with session.database.reading() as connection:
        homes = catalog.paths_of(
            connection, parts.pictures_with(connection, recipe, "descriptor") if ids is None else ids.tolist()
        )
    if classifier.description.recipe is not None:
        return homes
    online = {picture: paths for picture, paths in homes.items() if any(map(os.path.isfile, paths))}
    if len(online) < len(homes):
        log.warning("%d offline photos are left out, since this method opens them", len(homes) - len(online))
    return online


def classify(session: Session, name: str, paths: Sequence[str]) -> Iterator[Prediction]:
    classifier = usable_classifier(session, name)
    if not paths:
        yield from _predictions(session, classifier, _every_picture(session, classifier))
        return
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise LookalikeError(f"there is no file or folder {missing[0]}")
    unknown = Crawler(avoid=[os.path.realpath(session.folder)]).crawl(paths).stamps
    homes: dict[int, list[str]] = {}
    if not unknown:
        raise LookalikeError(f"there are no photos in {paths[0]}")
    with session.database.reading() as connection:
        for path, stamp, picture, _ in catalog.where_in(connection, files.select(), files.c.path, sorted(unknown)):
            if picture and unknown[path] == stamp:
                homes.setdefault(picture, []).append(path)
                del unknown[path]
    yield from _predictions(session, classifier, homes)
    if unknown:
        yield from _classify_strangers(session, classifier, sorted(unknown), must_succeed=not homes)


def _classify_strangers(
    session: Session, classifier: storage.Classifier, paths: list[str], must_succeed: bool
) -> Iterator[Prediction]:
    """Photos outside the collection pass through a temporary one, so that labelling them does not add them."""
    from retrieval.indexing import describe_files

    cache_folder().mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=cache_folder()) as folder,
        closing(Session(Path(folder), session.device)) as visitors,
    ):
        report = describe_files(visitors, paths, session.recipe_or_default())
        if must_succeed and len(report.failed) == len(paths):
            raise LookalikeError(f"cannot use {report.failed[0].path}: {report.failed[0].reason}")
        for problem in report.failed:
            log.warning("Left out %s: %s", problem.path, problem.reason)
        if len(report.failed) < len(paths):
            homes = dict(sorted(_every_picture(visitors, classifier).items(), key=lambda entry: entry[1]))
            yield from (replace(prediction, id=None) for prediction in _predictions(visitors, classifier, homes))


def pictures_labelled(session: Session, wanted: str, among: Array | None) -> Array:
    """Sorted ids. `wanted` is CLASSIFIER=LABEL, or a label that only one classifier has."""
    known = {name: description.info for name, description in storage.descriptions(session).items()}
    matches = [
        (name, column)
        for name, info in known.items()
        for column, label in enumerate(info.classes)
        if wanted.casefold() in (label.casefold(), f"{name}={label}".casefold())
    ]
    if not matches:
        raise LookalikeError(f"no classifier has the label {wanted!r}: lookalike classifiers lists them")
    if len(matches) > 1:
        raise LookalikeError(
            f"several classifiers have that label: write {matches[0][0]}={wanted} or {matches[1][0]}={wanted}"
        )
    ((name, column),) = matches
    classifier = usable_classifier(session, name)
    blocks = decide(session, classifier, list(_every_picture(session, classifier, among)))
    found = [np.array(ids)[_applying(known[name], block.values)[:, column]] for ids, block in blocks]
    return np.sort(np.concatenate([np.empty(0, np.int64), *found]))
