"""From labels to a stored classifier."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from sqlalchemy import select

from indexer.choices import MAP_METHODS
from indexer.decode.source import read_source
from indexer.errors import LookalikeError
from indexer.locations import canonical
from indexer.presets import Recipe
from indexer.progress import log
from indexer.store import catalog
from indexer.store.schema import files, pictures
from retrieval.classify import metrics, storage
from retrieval.classify.examples import Examples, method_named
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.labels import LabelSource, clean_name, read_labels
from retrieval.classify.options import TrainingOptions
from retrieval.indexing import index
from retrieval.results import ClassifierInfo
from retrieval.session import Session

# Up to this share of pictures may have copies in two classes by accident, without making the task multi-label.
_STRAY_COPIES = 0.02


def _classes_in(labels: Iterable[Mapping[str, int]]) -> list[str]:
    sizes = Counter(name for signs in labels for name, sign in signs.items() if sign > 0)
    if len(sizes) < 2:
        found = f"only the class {next(iter(sizes))!r}" if sizes else "no class"
        raise LookalikeError(f"the labels hold {found}: a classifier needs two, so add one of counter-examples")
    if lone := sorted(name for name, size in sizes.items() if size < 2):
        raise LookalikeError(
            f"the class {lone[0]!r} has only one example: give every class two different photos or more"
        )
    return sorted(sizes)


def train(
    session: Session,
    name: str,
    source: LabelSource,
    method: str,
    preset: str | Recipe | None,
    options: TrainingOptions | None,
    maps_cache: Path | None = None,
) -> ClassifierInfo:
    if name != clean_name(name, "classifier's name") or "=" in name:
        raise LookalikeError(f"{name!r} cannot name a classifier: leave out '=', line breaks and spare spaces")
    method_named(method)
    given = read_labels(source)
    _classes_in(given.values())
    folder = None if isinstance(source, Mapping) or not os.path.isdir(canonical(source)) else canonical(source)
    digests: dict[str | int, bytes] = {}
    if paths := [key for key in given if isinstance(key, str)]:
        digests.update(_indexed_digests(session, paths, folder, preset))
    with session.database.reading() as connection:
        rows = catalog.picture_rows(connection, [key for key in given if isinstance(key, int)])
        digests.update({picture: row.digest for picture, row in rows.items()}.items())
    labels: dict[bytes, dict[str, int]] = {}
    for key, digest in digests.items():
        labels.setdefault(digest, {}).update(given[key])
    options = options or TrainingOptions()
    if options.multi_label is None and any(sum(signs.values()) > 1 for signs in given.values()):
        options = replace(options, multi_label=True)
    return _fit(session, name, method, options, labels, maps_cache)


def _indexed_digests(
    session: Session, paths: list[str], folder: str | None, preset: str | Recipe | None
) -> Iterator[tuple[str, bytes]]:
    outside = [path for path in paths if not folder or not path.startswith(folder + os.sep)]
    report = index(session, [*filter(None, [folder]), *outside], preset, in_passing=True)
    failed = {problem.path: problem.reason for problem in report.failed}
    with session.database.reading() as connection:
        query = select(files.c.path, pictures.c.digest).join(pictures)
        digests = {row.path: row.digest for row in catalog.where_in(connection, query, files.c.path, paths)}
    for path in paths:
        if path in failed:
            log.warning("Left out %s: %s", path, failed[path])
        else:  # The catalog knows a link to an indexed photo only by its target.
            yield path, digests.get(path) or read_source(path).digest


def _fit(
    session: Session,
    name: str,
    method: str,
    options: TrainingOptions,
    labels: storage.Labels,
    maps_cache: Path | None = None,
) -> ClassifierInfo:
    recipe = session.settings().recipe
    with session.database.reading() as connection:
        ids = dict(sorted(catalog.ids_of_digests(connection, labels).items()))
    if len(ids) < len(labels):
        log.warning("%d labelled photos are not in the collection, and are left out", len(labels) - len(ids))
    classes = _classes_in(labels[digest] for digest in ids)
    signs = np.array([[labels[digest].get(label, -1) for label in classes] for digest in ids], np.int8)
    if options.multi_label is None:
        options = replace(options, multi_label=bool(((signs > 0).sum(axis=1) > 1).mean() > _STRAY_COPIES))
    folds = assign_folds(signs, min(options.folds, len(signs)), options.seed) if options.folds > 1 else None
    runs = signs[:, None] if folds is None else with_folds(signs, folds)
    weights, decisions = method_named(method).fit(
        Examples(session, recipe, list(ids.values()), maps_cache), runs, options
    )
    scores = {} if folds is None else metrics.summary(signs, held_out(decisions, folds), bool(options.multi_label))
    info = ClassifierInfo(name, method, classes, len(ids), bool(options.multi_label), scores)
    description = storage.Description(info, options, None if method in MAP_METHODS else recipe.key)
    storage.save_classifier(session, storage.Classifier(description, weights), labels)
    return info


def retrain_outdated(session: Session) -> None:
    """One that cannot be retrained keeps its labels, and does not stop the others."""
    recipe = session.settings().recipe
    for name, description in storage.descriptions(session).items():
        if description.recipe not in (None, recipe.key):
            log.info("Retraining the classifier %s", name)
            try:
                _fit(session, name, description.info.method, description.options, storage.load_labels(session, name))
            except LookalikeError as error:
                log.warning("The classifier %s cannot be retrained: %s", name, error)
