"""From labels to a stored classifier."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from indexer.choices import MAP_METHODS
from indexer.decode.source import read_source
from indexer.errors import DamageError, LookalikeError
from indexer.locations import canonical
from indexer.presets import Recipe
from indexer.progress import log
from indexer.store import catalog
from indexer.store.classifiers import Labels
from indexer.store.store import Store
from indexer.sync.extraction import Hardware
from indexer.sync.indexing import IndexOptions, index
from retrieval.classify import metrics, storage
from retrieval.classify.examples import StoredExamples
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.labels import LabelSource, clean_name, read_labels
from retrieval.classify.methods.registry import method_named
from retrieval.classify.options import TrainingOptions
from retrieval.classify.results import ClassifierInfo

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
    store: Store,
    device: str,
    name: str,
    source: LabelSource,
    method: str,
    preset: str | Recipe | None,
    options: TrainingOptions | None,
    keep_maps: bool = False,
) -> ClassifierInfo:
    if name != clean_name(name, "classifier's name") or "=" in name:
        raise LookalikeError(f"{name!r} cannot name a classifier: leave out '=', line breaks and spare spaces")
    method_named(method)
    given = read_labels(source)
    _classes_in(given.values())
    folder = None if isinstance(source, Mapping) or not os.path.isdir(canonical(source)) else canonical(source)
    digests: dict[str | int, bytes] = {}
    if paths := [key for key in given if isinstance(key, str)]:
        digests.update(_indexed_digests(store, device, paths, folder, preset))
    with store.reading() as connection:
        rows = catalog.picture_rows(connection, [key for key in given if isinstance(key, int)])
        digests.update({picture: row.digest for picture, row in rows.items()}.items())
    labels: dict[bytes, dict[str, int]] = {}
    for key, digest in digests.items():
        labels.setdefault(digest, {}).update(given[key])
    options = options or TrainingOptions()
    if options.multi_label is None and any(sum(signs.values()) > 1 for signs in given.values()):
        options = replace(options, multi_label=True)
    return _fit(store, device, name, method, options, labels, keep_maps)


def _indexed_digests(
    store: Store, device: str, paths: list[str], folder: str | None, preset: str | Recipe | None
) -> Iterator[tuple[str, bytes]]:
    outside = [path for path in paths if not folder or not path.startswith(folder + os.sep)]
    report = index(store, [*filter(None, [folder]), *outside], IndexOptions(preset), Hardware(device))
    failed = {problem.path: problem.reason for problem in report.failed}
    with store.reading() as connection:
        held = {path: row.picture for path, row in catalog.files_at(connection, paths).items() if row.picture}
        rows = catalog.picture_rows(connection, held.values())
    digests = {path: rows[picture].digest for path, picture in held.items()}
    for path in paths:
        if path in failed:
            log.warning("Left out %s: %s", path, failed[path])
        else:  # The catalog knows a link to an indexed photo only by its target.
            yield path, digests.get(path) or read_source(path).digest


def _fit(
    store: Store,
    device: str,
    name: str,
    method: str,
    options: TrainingOptions,
    labels: Labels,
    keep_maps: bool = False,
) -> ClassifierInfo:
    features = store.features()
    with store.reading() as connection:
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
        StoredExamples(store, list(ids.values()), device, keep_maps), runs, options
    )
    scores = {} if folds is None else metrics.summary(signs, held_out(decisions, folds), bool(options.multi_label))
    info = ClassifierInfo(name, method, classes, len(ids), bool(options.multi_label), scores)
    description = storage.Description(info, options, None if method in MAP_METHODS else features.key)
    storage.save_classifier(store, storage.Classifier(description, weights), labels)
    return info


def retrain_outdated(store: Store, device: str) -> None:
    """One that cannot be retrained keeps its labels, and does not stop the others."""
    features = store.features()
    for name, description in storage.descriptions(store).items():
        if description.recipe not in (None, features.key):
            log.info("Retraining the classifier %s", name)
            try:
                _fit(
                    store, device, name, description.info.method, description.options, storage.load_labels(store, name)
                )
            except LookalikeError as error:
                log.warning("The classifier %s cannot be retrained: %s", name, error)


def repair_classifiers(store: Store, device: str) -> tuple[list[str], list[str]]:
    """Trains damaged ones again from their labels. Returns what was repaired, and the problems that remain."""
    repaired = []
    problems = []
    for name in storage.classifier_names(store):
        try:
            storage.load_classifier(store, name)
        except DamageError:
            try:
                repaired.append(_retrain_damaged(store, device, name))
            except LookalikeError as error:
                problems.append(f"the classifier {name} is damaged, and cannot be trained again: {error}")
    return repaired, problems


def _retrain_damaged(store: Store, device: str, name: str) -> str:
    labels = storage.load_labels(store, name)
    try:
        description = storage.description_of(store, name)
    except DamageError:
        _fit(store, device, name, "linear", TrainingOptions(), labels)
        return f"trained the classifier {name} again from its labels, with the default options"
    _fit(store, device, name, description.info.method, description.options, labels)
    return f"trained the classifier {name} again from its labels"
