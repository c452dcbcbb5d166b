"""Classifiers and their labels in the collection."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from safetensors.numpy import load, save
from sqlalchemy import select

from indexer.errors import LookalikeError
from indexer.store import catalog
from indexer.store.schema import classifiers, labels
from retrieval.classify.examples import Weights
from retrieval.classify.options import TrainingOptions
from retrieval.results import ClassifierInfo
from retrieval.session import Session

# For each picture's digest, a sign for each of its labels.
Labels = Mapping[bytes, Mapping[str, int]]


class Description(msgspec.Struct, frozen=True):
    info: ClassifierInfo
    options: TrainingOptions
    # The key of the recipe whose features it was trained on; None if it opens the photos.
    recipe: str | None


class Classifier(NamedTuple):
    description: Description
    weights: Weights


def descriptions(session: Session) -> dict[str, Description]:
    if not session.exists:
        return {}
    with session.database.reading() as connection:
        rows = connection.execute(select(classifiers.c.name, classifiers.c.description).order_by(classifiers.c.name))
        return {name: msgspec.json.decode(text, type=Description) for name, text in rows}


def description_of(session: Session, name: str) -> Description:
    known = descriptions(session)
    if name not in known:
        advice = f"choose from {', '.join(known)}" if known else f"make it with lookalike train {name} --labels FOLDER"
        raise LookalikeError(f"there is no classifier {name!r}: {advice}")
    return known[name]


def list_classifiers(session: Session) -> list[ClassifierInfo]:
    return [description.info for description in descriptions(session).values()]


def load_classifier(session: Session, name: str) -> Classifier:
    description_of(session, name)
    with session.database.reading() as connection:
        _, text, weights = connection.execute(select(classifiers).where(classifiers.c.name == name)).one()
    return Classifier(msgspec.json.decode(text, type=Description), load(weights))


def load_labels(session: Session, name: str) -> Labels:
    stored: dict[bytes, dict[str, int]] = {}
    with session.database.reading() as connection:
        for _, digest, label, sign in connection.execute(select(labels).where(labels.c.classifier == name)):
            stored.setdefault(digest, {})[label] = sign
    return stored


def labels_by_picture(session: Session, name: str) -> dict[int, list[str]]:
    description_of(session, name)
    stored = load_labels(session, name)
    with session.database.reading() as connection:
        ids = catalog.ids_of_digests(connection, stored)
    return {picture: [label for label, sign in stored[digest].items() if sign] for digest, picture in ids.items()}


def save_classifier(session: Session, classifier: Classifier, given: Labels) -> None:
    """Replaces one of the same name."""
    name = classifier.description.info.name
    row = {
        "name": name,
        "description": msgspec.json.encode(classifier.description).decode(),
        "weights": save({key: values.copy(order="C") for key, values in classifier.weights.items()}),
    }
    rows = [
        {"classifier": name, "digest": digest, "label": label, "sign": sign}
        for digest, signs in given.items()
        for label, sign in signs.items()
    ]
    with session.database.writing() as connection:
        connection.execute(classifiers.delete().where(classifiers.c.name == name))
        connection.execute(classifiers.insert(), row)
        connection.execute(labels.insert(), rows)


def delete_classifier(session: Session, name: str) -> None:
    description_of(session, name)
    with session.database.writing() as connection:
        connection.execute(classifiers.delete().where(classifiers.c.name == name))
