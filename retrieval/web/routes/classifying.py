"""Classifiers: their classes, labels, training and predictions."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import msgspec

from indexer.errors import LookalikeError
from retrieval.classify.names import name_key
from retrieval.classify.results import ClassifierInfo, Prediction
from retrieval.web.calls import Call, route
from retrieval.web.images import picture_id

_DEFAULT_TOP = 60


class Named(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class Training(Named):
    labels: dict[str, str | list[str]] | None = None
    method: str | None = None


class Classes(Named):
    classes: list[str]


class NewClassifier(Classes):
    multi_label: bool = False


class Renaming(Named):
    old: str
    new: str


class Removal(Named):
    label: str


class LabelChange(Named):
    id: Annotated[int, msgspec.Meta(ge=1, le=10**15)]
    add: str | None = None
    remove: str | None = None


def classifiers(call: Call) -> object:
    return call.collection.classifiers()


def create(call: Call) -> object:
    wanted = call.json(NewClassifier)
    classes = [label for label in wanted.classes if label.strip()]
    if any(name_key(known.name) == name_key(wanted.name) for known in call.collection.classifiers()):
        raise LookalikeError("that name is taken: choose another, or use Label more")
    if len({name_key(label) for label in classes}) < 2:
        raise LookalikeError("name at least two different classes, parted by commas")
    return call.collection.create_classifier(wanted.name, classes, multi_label=wanted.multi_label)


def train(call: Call) -> object:
    training = call.json(Training)
    if training.labels is None:
        return call.collection.train(training.name, method=training.method)
    labels = {picture_id(image): names for image, names in training.labels.items()}
    return call.collection.train(training.name, labels, method=training.method)


def delete(call: Call) -> None:
    call.collection.delete_classifier(call.text("name"))


def _info(call: Call, name: str) -> ClassifierInfo:
    for classifier in call.collection.classifiers():
        if classifier.name == name:
            return classifier
    raise LookalikeError(f"there is no classifier named {name!r}")


def add_classes(call: Call) -> object:
    addition = call.json(Classes)
    return call.collection.create_classifier(_info(call, addition.name).name, addition.classes)


def rename_class(call: Call) -> object:
    renaming = call.json(Renaming)
    return call.collection.rename_class(renaming.name, renaming.old, renaming.new)


def remove_class(call: Call) -> object:
    removal = call.json(Removal)
    return call.collection.remove_class(removal.name, removal.label)


def labels(call: Call) -> object:
    return call.collection.labels(call.text("name"))


def change_label(call: Call) -> None:
    change = call.json(LabelChange)
    classifier = _info(call, change.name)
    if change.add is not None and change.add not in classifier.classes:  # Another tab has renamed it.
        raise LookalikeError(f"{change.name} has no class {change.add!r}: reload the page")
    replaces_others = change.add is not None and not classifier.multi_label
    call.collection.label(change.name, change.id, add=change.add, remove=change.remove, only=replaces_others)


def _for_each_label(predictions: Iterable[Prediction]) -> list[Prediction]:
    """Each picture once under each of its labels, with that label's own score and box."""
    first_files: dict[int | None, Prediction] = {}
    for prediction in predictions:
        first_files.setdefault(prediction.id, prediction)
    return [
        replace(prediction, label=one.label, score=one.score, box=one.box, unsure=one.unsure)
        for prediction in first_files.values()
        for one in prediction.each_label()
    ]


def _by_class(predictions: list[Prediction], classes: Iterable[str], top: int) -> list[dict[str, object]]:
    members = defaultdict(list)
    for prediction in predictions:
        members[prediction.label].append(prediction)
    return [
        {
            "label": label,
            "count": len(members[label]),
            "photos": heapq.nlargest(top, members[label], key=lambda one: one.score),
        }
        for label in classes
    ]


def predictions(call: Call) -> object:
    found = _for_each_label(call.collection.predictions(call.text("name")))
    return _by_class(found, sorted({one.label for one in found}), call.number("top", _DEFAULT_TOP))


def review(call: Call) -> object:
    """The predictions by class, and what is most worth correcting."""
    name = call.text("name")
    top = call.number("top", _DEFAULT_TOP)
    found = _for_each_label(call.collection.predictions(name))
    labelled = call.collection.labels(name)
    unsure = [one for one in found if one.unsure and one.id not in labelled]
    suspected = [
        {"id": one.id, "label": one.likelier, "score": one.score} for one in call.collection.suspected_labels(name)
    ]
    return {
        "suspected": {"count": len(suspected), "photos": suspected[:top]},
        "unsure": {"count": len(unsure), "photos": heapq.nsmallest(top, unsure, key=lambda one: one.score)},
        "classes": _by_class(found, _info(call, name).classes, top),
    }


ROUTES = (
    route("GET", "classifiers", classifiers),
    route("POST", "classifiers", train),
    route("DELETE", "classifiers", delete),
    route("POST", "classifiers/new", create),
    route("POST", "classes", add_classes),
    route("POST", "classes/rename", rename_class),
    route("POST", "classes/remove", remove_class),
    route("GET", "labels", labels),
    route("POST", "labels", change_label),
    route("GET", "predictions", predictions),
    route("GET", "review", review),
)
