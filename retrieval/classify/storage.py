"""Classifiers and their labels in the collection."""

from typing import NamedTuple

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from indexer.errors import DamageError, LookalikeError
from indexer.store import catalog, classifiers
from indexer.store.classifiers import Labels
from indexer.store.store import Store
from retrieval.classify.examples import Weights
from retrieval.classify.options import TrainingOptions
from retrieval.classify.results import ClassifierInfo


class Description(msgspec.Struct, frozen=True):
    info: ClassifierInfo
    options: TrainingOptions
    # The key of the `FeatureSet` that it was trained on; None if it opens the photos.
    recipe: str | None


class Classifier(NamedTuple):
    description: Description
    weights: Weights


def _damaged(name: str) -> DamageError:
    return DamageError(f"the classifier {name} is damaged: run lookalike check")


def _decoded(name: str, text: str) -> Description:
    try:
        return msgspec.json.decode(text, type=Description)
    except (msgspec.MsgspecError, LookalikeError, UnicodeError) as error:
        raise _damaged(name) from error


def _stored_descriptions(store: Store) -> dict[str, str]:
    if not store.exists:
        return {}
    with store.reading() as connection:
        return classifiers.descriptions(connection)


def classifier_names(store: Store) -> list[str]:
    return list(_stored_descriptions(store))


def descriptions(store: Store) -> dict[str, Description]:
    return {name: _decoded(name, text) for name, text in _stored_descriptions(store).items()}


def _require_classifier(store: Store, name: str) -> None:
    known = classifier_names(store)
    if name not in known:
        advice = f"choose from {', '.join(known)}" if known else f"make it with lookalike train {name} --labels FOLDER"
        raise LookalikeError(f"there is no classifier {name!r}: {advice}")


def description_of(store: Store, name: str) -> Description:
    _require_classifier(store, name)
    return _decoded(name, _stored_descriptions(store)[name])


def list_classifiers(store: Store) -> list[ClassifierInfo]:
    return [description.info for description in descriptions(store).values()]


def load_classifier(store: Store, name: str) -> Classifier:
    _require_classifier(store, name)
    with store.reading() as connection:
        stored = classifiers.read_classifier(connection, name)
    if stored is None or not stored.is_intact:
        raise _damaged(name)
    try:
        weights = load(stored.weights)
    except SafetensorError as error:
        raise _damaged(name) from error
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise _damaged(name)
    return Classifier(_decoded(name, stored.description), weights)


def load_labels(store: Store, name: str) -> Labels:
    with store.reading() as connection:
        return classifiers.read_labels(connection, name)


def labels_by_picture(store: Store, name: str) -> dict[int, list[str]]:
    _require_classifier(store, name)
    stored = load_labels(store, name)
    with store.reading() as connection:
        ids = catalog.ids_of_digests(connection, stored)
    return {picture: [label for label, sign in stored[digest].items() if sign] for digest, picture in ids.items()}


def save_classifier(store: Store, classifier: Classifier, given: Labels) -> None:
    """Replaces one of the same name."""
    description = msgspec.json.encode(classifier.description).decode()
    weights = save({key: values.copy(order="C") for key, values in classifier.weights.items()})
    with store.writing() as connection:
        classifiers.write_classifier(connection, classifier.description.info.name, description, weights, given)


def delete_classifier(store: Store, name: str) -> None:
    _require_classifier(store, name)
    with store.writing() as connection:
        classifiers.delete_classifier(connection, name)
