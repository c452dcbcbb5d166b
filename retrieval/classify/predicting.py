"""Labels pictures with a stored classifier."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, batched
from indexer.boxes import in_pixels
from indexer.choices import FEATURES
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.fingerprint import Fingerprint
from indexer.features.text import Text
from indexer.locations import first_reachable
from indexer.progress import log, progress_bar
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.classify import storage, words
from retrieval.classify.examples import Decisions, Examples, OutsideExamples, StoredExamples
from retrieval.classify.methods import linear
from retrieval.classify.methods.registry import method_named
from retrieval.classify.names import name_key
from retrieval.classify.results import LabelScore, Prediction
from retrieval.classify.storage import Classifier, Description
from retrieval.describer import DescribedImage, Describer
from retrieval.images import ImageInput, located

_OUTSIDE_BLOCK = 512


class Decided(NamedTuple):
    """A block of images, and the classifier's decisions on them."""

    # Where each image stood among those that were given. One that cannot be read is left out.
    positions: list[int]
    images: list[DescribedImage]
    decisions: Decisions


def is_outdated(description: Description, features: FeatureSet) -> bool:
    if description.recipe is None:
        return False
    if description.info.method == words.METHOD:
        return description.recipe != Text().key
    feature = description.options.feature
    is_of_another_preset = feature in FEATURES and feature not in features.space_names
    return is_of_another_preset or description.recipe != features.key_with(feature)


def usable_classifier(store: Store, name: str) -> Classifier:
    classifier = storage.load_classifier(store, name)
    if not classifier.description.info.trained:
        raise LookalikeError(f"{name} is not trained yet: label some photos, then run lookalike train {name}")
    if is_outdated(classifier.description, store.features_or_default()):
        raise LookalikeError(f"{name} was trained on other features: train it again, with lookalike train {name}")
    return classifier


def decide(classifier: Classifier, examples: Examples) -> Iterator[Decisions]:
    """Block by block."""
    method = classifier.description.info.method
    if not len(examples):
        return iter(())
    if method == words.METHOD:
        return words.decide(examples, classifier.weights)
    return method_named(str(method)).decide(examples, classifier.weights, classifier.description.options)


def _needed_features(description: Description, features: FeatureSet) -> list[Feature]:
    if description.info.method == words.METHOD:
        return [Text()]
    if description.recipe is None:
        return [Fingerprint()]  # The method opens the photos itself. This is the cheapest way to try them first.
    if description.info.method == "linear":
        return list(linear.space_for(features, description.options).features)
    return [*features.of_preset, *features.own]


def applying_labels(description: Description, probabilities: Array) -> Array:
    """[pictures, classes]. The most probable class always applies."""
    is_best = probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])
    return is_best | (probabilities > 0.5) if description.info.multi_label else is_best


def _scored_labels(
    description: Description, decisions: Decisions, sizes: Sequence[tuple[int, int]]
) -> list[list[LabelScore]]:
    """For each picture the labels that apply, the best first. `sizes` is only needed for boxes."""
    classes = description.trained_classes
    probabilities = description.calibration.probabilities(decisions.values)
    unsure = description.calibration.are_unsure(decisions.values, probabilities)
    rows, columns = np.nonzero(applying_labels(description, probabilities))
    best_first = np.argsort(-decisions.values[rows, columns], kind="stable")
    scored: list[list[LabelScore]] = [[] for _ in probabilities]
    for row, column in zip(rows[best_first].tolist(), columns[best_first].tolist()):
        box = None if decisions.boxes is None else in_pixels(decisions.boxes[row, column], *sizes[row])
        score = round(probabilities.item(row, column), 4)
        scored[row].append(LabelScore(classes[column], score, box, unsure.item(row, column)))
    return scored


def _prediction(description: Description, path: str, picture: int | None, scored: list[LabelScore]) -> Prediction:
    best = scored[0]
    if not description.info.multi_label:
        return Prediction(path, best.label, best.score, picture, None, best.box, best.unsure)
    labels = [one.label for one in scored]
    return Prediction(path, best.label, best.score, picture, labels, best.box, best.unsure, scored)


def _paths_to_label(
    view: Transaction, features: FeatureSet, description: Description, among: Array | None = None
) -> dict[int, list[str]]:
    """By picture: those that have the features that the classifier reads."""
    needed = Text() if description.info.method == words.METHOD else features[Descriptor]
    ids = np.array(stored.pictures_with(view, needed), np.int64)
    if description.info.method == words.METHOD and not ids.size:
        raise LookalikeError(f"{description.info.name} needs text features: run lookalike index --with text")
    paths = catalog.paths_of(view, (ids if among is None else np.intersect1d(ids, among)).tolist())
    if description.recipe is not None:
        return paths
    online = {picture: files for picture, files in paths.items() if first_reachable(files)}
    if len(online) < len(paths):
        log.warning("%d offline photos are left out, since this method opens them", len(paths) - len(online))
    return online


def classify_collection(store: Store, device: str, name: str) -> Iterator[Prediction]:
    """As it is when the first prediction is asked for, whatever is added or removed meanwhile."""
    classifier = usable_classifier(store, name)
    features = store.features()
    with store.reading() as view:
        paths = _paths_to_label(view, features, classifier.description)
        ids = list(paths)
        start = 0
        for decisions in decide(classifier, StoredExamples(store, ids, device, view=view)):
            block = ids[start : start + len(decisions.values)]
            start += len(block)
            sizes = []
            if decisions.boxes is not None:
                rows = catalog.picture_rows(view, block)
                sizes = [(rows[picture].width, rows[picture].height) for picture in block]
            for picture, scored in zip(block, _scored_labels(classifier.description, decisions, sizes)):
                for path in paths[picture]:
                    yield _prediction(classifier.description, path, picture, scored)


def classify_images(
    store: Store, describer: Describer, name: str, images: Sequence[ImageInput]
) -> Iterator[Prediction]:
    classifier = usable_classifier(store, name)
    for block in decide_on_images(store, describer, classifier, images):
        sizes = [(image.width, image.height) for image in block.images]
        for image, scored in zip(block.images, _scored_labels(classifier.description, block.decisions, sizes)):
            yield _prediction(classifier.description, image.name, image.picture, scored)


def decide_on_images(
    store: Store, describer: Describer, classifier: Classifier, images: Sequence[ImageInput]
) -> Iterator[Decided]:
    """Images outside the collection are described, and not added."""
    features = store.features_or_default()
    wanted = _needed_features(classifier.description, features)
    errors: list[LookalikeError] = []
    with progress_bar("Labelling", len(images)) as advance:
        if classifier.description.recipe is None:
            images = [located(image) for image in images]  # They are read twice.
        for block in batched(enumerate(describer.describe_many(images, wanted)), _OUTSIDE_BLOCK):
            errors += [outcome for _, outcome in block if isinstance(outcome, LookalikeError)]
            usable = {at: outcome for at, outcome in block if isinstance(outcome, DescribedImage)}
            if usable:
                decisions = _decide_on_block(classifier, features, describer.device, usable, images)
                yield Decided(list(usable), list(usable.values()), decisions)
            advance(len(block))
    if errors and len(errors) == len(images):
        raise errors[0]
    for error in errors:
        log.warning("Left out: %s", error)


def _decide_on_block(
    classifier: Classifier,
    features: FeatureSet,
    device: str,
    described: dict[int, DescribedImage],
    images: Sequence[ImageInput],
) -> Decisions:
    with tempfile.TemporaryDirectory() as folder:
        examples = []
        for at, example in described.items():
            image = images[at]
            if classifier.description.recipe is None and isinstance(image, Source):
                # Methods that open the photos need a file for an image that is in memory.
                example = replace(example, name=os.path.join(folder, str(at)))
                Path(example.name).write_bytes(image.data or b"")
            examples.append(example)
        blocks = list(decide(classifier, OutsideExamples(features, examples, device)))
    boxes = [block.boxes for block in blocks if block.boxes is not None]
    return Decisions(np.vstack([block.values for block in blocks]), np.vstack(boxes) if boxes else None)


def decisions_on(store: Store, device: str, name: str, paths: Sequence[str], keep_maps: bool) -> Array:
    """[paths, classes], with minus infinity for a class that has not been trained."""
    classifier = usable_classifier(store, name)
    with store.reading() as connection:
        rows = catalog.files_at(connection, paths)
    ids = [rows[path].picture or 0 for path in paths if path in rows]
    if len(ids) < len(paths) or not all(ids):
        raise LookalikeError("some of the files are not indexed: index them first")
    classes = classifier.description.info.classes
    columns = [classes.index(label) for label in classifier.description.trained_classes]
    values = np.full((len(ids), len(classes)), -np.inf, np.float32)
    if ids:
        blocks = decide(classifier, StoredExamples(store, ids, device, keep_maps))
        values[:, columns] = np.vstack([block.values for block in blocks])
    return values


def _find_label(store: Store, wanted: str) -> tuple[str, str]:
    """The classifier and its class."""
    matches = [
        (name, label)
        for name, description in storage.descriptions(store).items()
        for label in description.trained_classes
        if name_key(wanted) in (name_key(label), name_key(f"{name}={label}"))
    ]
    if not matches:
        raise LookalikeError(f"no trained classifier has the label {wanted!r}: lookalike classifiers lists them")
    if len(matches) > 1:
        choices = " or ".join(f"{name}={label}" for name, label in matches)
        raise LookalikeError(f"several classifiers have that label: write {choices}")
    return matches[0]


def pictures_labelled(store: Store, device: str, wanted: str, among: Array | None) -> Array:
    """Sorted ids. `wanted` is CLASSIFIER=LABEL, or a label that only one classifier has."""
    name, label = _find_label(store, wanted)
    classifier = usable_classifier(store, name)
    description = classifier.description
    column = description.trained_classes.index(label)
    features = store.features()
    has_label = [np.empty(0, bool)]
    with store.reading() as view:
        ids = list(_paths_to_label(view, features, description, among))
        for block in decide(classifier, StoredExamples(store, ids, device, view=view)):
            probabilities = description.calibration.probabilities(block.values)
            has_label.append(applying_labels(description, probabilities)[:, column])
    return np.sort(np.array(ids, np.int64)[np.concatenate(has_label)])
