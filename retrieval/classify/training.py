"""From labels to a stored classifier."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from indexer.arrays import Array
from indexer.choices import MAP_METHODS
from indexer.errors import DamageError, LookalikeError
from indexer.presets import DEFAULT_PRESET, Recipe, recipe_for
from indexer.progress import log
from indexer.store import classifiers
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.classify import metrics, storage
from retrieval.classify.examples import StoredExamples
from retrieval.classify.label_import import Import, Merge, class_sizes, import_labels, merge_labels, require_classes
from retrieval.classify.labels import LabelSource, applying, signs_of
from retrieval.classify.methods.choice import default_method, settled_options, variant_name
from retrieval.classify.methods.registry import method_named
from retrieval.classify.names import classifier_name, distinct_classes
from retrieval.classify.options import TrainingOptions
from retrieval.classify.predicting import is_outdated
from retrieval.classify.results import ClassifierInfo
from retrieval.classify.storage import Classifier, Description, Request
from retrieval.classify.validation import fit_and_validate


@dataclass(frozen=True)
class _Job:
    name: str
    request: Request
    # None trains on the stored labels.
    imported: Import | None = None
    keep_maps: bool = False


class _Task(NamedTuple):
    """The labelled pictures that can be learned from."""

    ids: list[int]
    # All classes, and those with enough pictures, which are the columns of the signs.
    classes: list[str]
    columns: list[str]
    signs: Array
    multi_label: bool
    notes: list[str]


def train(
    store: Store,
    device: str,
    name: str,
    source: LabelSource | None,
    method: str | None,
    preset: str | Recipe | None,
    options: TrainingOptions | None,
    keep_maps: bool = False,
) -> ClassifierInfo:
    name = storage.existing_name(store, name) if source is None else classifier_name(name)
    starts_afresh = source is not None and options is not None
    request = _request(None if starts_afresh else _earlier(store, name), method, options)
    _refuse_bad_request(store, request, preset)
    imported = None
    if source is not None:
        imported = import_labels(store, device, source, preset, _min_class_size(request.options))
    return _run(store, device, _Job(name, request, imported, keep_maps))


def _earlier(store: Store, name: str) -> Description | None:
    if not store.exists:
        return None
    with store.reading() as connection:
        return storage.readable_description(connection, name)


def _request(earlier: Description | None, method: str | None, options: TrainingOptions | None) -> Request:
    """What is not given stays as it was, but another method does not inherit the old one's options."""
    last = earlier.last_request if earlier else Request()
    if options is not None:
        return Request(method or last.method, options)
    if earlier and method not in (None, earlier.info.method):
        return Request(method, TrainingOptions(multi_label=last.options.multi_label))
    return Request(method or last.method, last.options)


def _settled(request: Request, recipe: Recipe, multi_label: bool, pictures: int = 0) -> tuple[str, TrainingOptions]:
    """The method and options, with what the request left open chosen to suit the preset and the labels."""
    options = msgspec.structs.replace(request.options, multi_label=multi_label)
    method = request.method or default_method(recipe, options, pictures)
    return method, settled_options(method, recipe, options)


def _refuse_bad_request(store: Store, request: Request, preset: str | Recipe | None) -> None:
    """Before the photos are indexed, which may take long."""
    settings = store.settings()
    recipe = settings.recipe if settings else recipe_for(preset or DEFAULT_PRESET)
    _settled(request, recipe, bool(request.options.multi_label))


def _min_class_size(options: TrainingOptions) -> int:
    """Benchmarks, which train without folds, have classes of one."""
    return 2 if options.folds else 1


def _run(store: Store, device: str, job: _Job) -> ClassifierInfo:
    features = store.features()
    with store.reading() as view:
        earlier = storage.readable_description(view, job.name)
        task = _task(view, job, earlier)
        method, options = _settled(job.request, features.recipe, task.multi_label, len(task.ids))
        examples = StoredExamples(store, task.ids, device, job.keep_maps, view)
        fitted = fit_and_validate(method_named(method), examples, task.signs, options)
    notes = task.notes + fitted.notes
    info = ClassifierInfo(
        name=job.name,
        method=method,
        classes=task.classes,
        images=len(task.ids),
        multi_label=task.multi_label,
        scores=fitted.scores,
        notes=notes,
        variant=variant_name(method, features.recipe, options),
    )
    recipe = None if method in MAP_METHODS else features.key_with(options.feature)
    description = Description(info, options, recipe, job.request, task.columns, fitted.calibration)
    info = _save(store, job, Classifier(description, fitted.weights), earlier)
    for note in notes:
        log.warning("%s", note)
    return info


def _task(view: Transaction, job: _Job, earlier: Description | None) -> _Task:
    merge = merge_labels(view, job.name, job.imported)
    ids = classifiers.present_ids(view, merge.labels)
    digests = sorted(ids)  # So that the folds do not depend on the order of indexing.
    labels = [merge.labels[digest] for digest in digests]
    sizes = class_sizes(labels)
    min_size = _min_class_size(job.request.options)
    columns = sorted(label for label, size in sizes.items() if size >= min_size)
    if len(columns) < 2:
        require_classes(sizes, min_size)
    signs = signs_of(labels, columns)
    multi_label = job.request.options.multi_label
    if multi_label is None:
        multi_label = _was_given_several(job, merge, earlier) or metrics.is_multi_label(signs)
    if not multi_label:
        rows_with_a_class = np.flatnonzero((signs > 0).any(axis=1))
        digests = [digests[row] for row in rows_with_a_class]
        signs = signs[rows_with_a_class]

    earlier_classes = earlier.info.classes if earlier else []
    staying = [label for label in earlier_classes if label in sizes or job.imported is None]
    classes = distinct_classes([*staying, *sorted(sizes)])
    notes = [_left_out_note(label, sizes[label]) for label in classes if label not in columns]
    absent = sum(bool(signs) for digest, signs in merge.labels.items() if digest not in ids)
    if absent:
        notes.append(f"{absent} labelled photos are not in the collection now. Their labels are kept")
    if job.imported and merge.kept_corrections:
        notes.append(f"The labels that you set on {len(merge.kept_corrections)} photos, one by one, are kept")
    return _Task([ids[digest] for digest in digests], classes, columns, signs, multi_label, notes)


def _was_given_several(job: _Job, merge: Merge, earlier: Description | None) -> bool:
    """Whether the user ever gave one photo several labels on purpose."""
    if any(len(applying(merge.labels.get(digest, {}))) > 1 for digest in merge.kept_corrections):
        return True
    if job.imported:
        return job.imported.has_several
    still_has_several = any(len(applying(signs)) > 1 for signs in merge.labels.values())
    return still_has_several and earlier is not None and earlier.info.multi_label


def _left_out_note(label: str, size: int) -> str:
    return f"The class {label!r} has {'only one photo' if size else 'no labels'}, and was left out"


def _save(store: Store, job: _Job, classifier: Classifier, earlier: Description | None) -> ClassifierInfo:
    """Keeps the labels and classes that were added while it trained."""
    info = classifier.description.info
    with store.writing() as connection:
        if earlier:
            classes_now = storage.read_description(connection, job.name).info.classes
            if not set(earlier.info.classes) <= set(classes_now):
                raise LookalikeError(f"a class of {job.name} was renamed or removed meanwhile: train it again")
            added = [label for label in classes_now if label not in earlier.info.classes]
            info = replace(info, classes=distinct_classes([*info.classes, *added]))
        description = msgspec.structs.replace(classifier.description, info=info)
        storage.write_classifier(connection, Classifier(description, classifier.weights))
        if job.imported:
            merge = merge_labels(connection, job.name, job.imported)
            classifiers.replace_labels(connection, job.name, merge.labels, merge.overruled_corrections)
    return info


def retrain_outdated(store: Store, device: str) -> None:
    """One that cannot be retrained keeps its labels, and does not stop the others."""
    features = store.features()
    for name, description in storage.descriptions(store).items():
        try:
            if is_outdated(description, features):
                log.info("Retraining the classifier %s", name)
                _run(store, device, _Job(name, description.last_request))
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
    earlier = _earlier(store, name)
    _run(store, device, _Job(name, earlier.last_request if earlier else Request()))
    report = f"trained the classifier {name} again from its labels"
    return report if earlier else f"{report}, with the default options"
