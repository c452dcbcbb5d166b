"""Classifiers in the collection: what is known about each, and its weights."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from indexer.errors import DamageError, LookalikeError
from indexer.store import classifiers
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.classify.calibration import Calibration
from retrieval.classify.examples import Weights
from retrieval.classify.names import tidy
from retrieval.classify.options import TrainingOptions
from retrieval.classify.results import ClassifierInfo


class Request(msgspec.Struct, frozen=True):
    """What the user asked for. Whatever it leaves open is chosen afresh at each training."""

    method: str | None = None
    options: TrainingOptions = TrainingOptions()


class Description(msgspec.Struct, frozen=True):
    """Release 0.1.0 stored only the first three fields."""

    info: ClassifierInfo
    # Those that the weights were trained with.
    options: TrainingOptions
    # The key of the features that it was trained on; None if it opens the photos.
    recipe: str | None
    request: Request | None = None
    columns: list[str] | None = None
    calibration: Calibration = Calibration()

    @property
    def trained_classes(self) -> list[str]:
        """One for each column of its decisions."""
        return self.info.classes if self.columns is None else self.columns

    @property
    def last_request(self) -> Request:
        if self.request:
            return self.request
        # Release 0.1.0 stored its own choices among the options, and CARR's rounds with every method.
        rounds = self.options.rounds if self.info.method == "carr" else None
        options = msgspec.structs.replace(self.options, multi_label=self.options.multi_label or None, rounds=rounds)
        return Request(self.info.method, options)


class Classifier(NamedTuple):
    description: Description
    weights: Weights


def _damaged(name: str) -> DamageError:
    return DamageError(f"the classifier {name} is damaged: run lookalike check")


def _unknown(name: str, known: Iterable[str]) -> LookalikeError:
    choices = ", ".join(known)
    advice = f"choose from {choices}" if choices else f"make it with lookalike train {name} --labels FOLDER"
    return LookalikeError(f"there is no classifier {name!r}: {advice}")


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


def existing_name(store: Store, name: str) -> str:
    """The name as it is stored."""
    known = classifier_names(store)
    if tidy(name) not in known:
        raise _unknown(name, known)
    return tidy(name)


def read_description(connection: Transaction, name: str) -> Description:
    known = classifiers.descriptions(connection)
    if name not in known:
        raise _unknown(name, known)
    return _decoded(name, known[name])


def readable_description(connection: Transaction, name: str) -> Description | None:
    """None if there is no such classifier, or its description is damaged."""
    try:
        return read_description(connection, name)
    except LookalikeError:
        return None


def read_classifier(connection: Transaction, name: str) -> Classifier:
    stored = classifiers.read_classifier(connection, name)
    if stored is None:
        raise _unknown(name, classifiers.descriptions(connection))
    if not stored.is_intact:
        raise _damaged(name)
    description = _decoded(name, stored.description)
    try:
        weights = load(stored.weights) if description.info.trained else {}
    except SafetensorError as error:
        raise _damaged(name) from error
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise _damaged(name)
    return Classifier(description, weights)


def load_classifier(store: Store, name: str) -> Classifier:
    name = existing_name(store, name)
    with store.reading() as connection:
        return read_classifier(connection, name)


def packed_weights(weights: Weights, metadata: dict[str, str] | None = None) -> bytes:
    return save({key: values.copy(order="C") for key, values in weights.items()}, metadata)


def write_classifier(connection: Transaction, classifier: Classifier) -> None:
    """Replaces one of the same name, and keeps its labels."""
    info = classifier.description.info
    description = msgspec.json.encode(classifier.description).decode()
    weights = packed_weights(classifier.weights) if info.trained else b""
    classifiers.write_classifier(connection, info.name, description, weights)


def delete_classifier(store: Store, name: str) -> None:
    name = existing_name(store, name)
    with store.writing() as connection:
        classifiers.delete_classifier(connection, name)
