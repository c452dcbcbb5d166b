"""Changes to a classifier's classes and labels. Each is one transaction, and touches nothing but what it names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec

from indexer.errors import LookalikeError
from indexer.store import catalog, classifiers
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.classify import storage
from retrieval.classify.labels import Signs, applying
from retrieval.classify.names import class_name, classifier_name, distinct_classes, name_key
from retrieval.classify.options import TrainingOptions
from retrieval.classify.results import ClassifierInfo
from retrieval.classify.storage import Classifier, Description, Request
from retrieval.images import ImageInput, located, path_of, source_of, unusable


def create_classifier(store: Store, name: str, classes: Sequence[str], multi_label: bool | None) -> ClassifierInfo:
    name = classifier_name(name)
    classes = distinct_classes(classes)
    with store.writing() as connection:
        if name in classifiers.descriptions(connection):
            return _add_classes(connection, name, classes)
        info = ClassifierInfo(name, None, classes, 0, bool(multi_label), {}, trained=False)
        options = TrainingOptions(multi_label=multi_label)
        description = Description(info, options, recipe=None, request=Request(None, options), columns=[])
        storage.write_classifier(connection, Classifier(description, {}))
    return info


def _set_classes(
    connection: Transaction, classifier: Classifier, classes: list[str], columns: list[str]
) -> ClassifierInfo:
    info = replace(classifier.description.info, classes=classes)
    description = msgspec.structs.replace(classifier.description, info=info, columns=columns)
    storage.write_classifier(connection, Classifier(description, classifier.weights))
    return info


def _add_classes(connection: Transaction, name: str, added: Sequence[str]) -> ClassifierInfo:
    info = storage.read_description(connection, name).info
    classes = distinct_classes([*info.classes, *added])
    if classes == info.classes:
        return info
    classifier = storage.read_classifier(connection, name)
    return _set_classes(connection, classifier, classes, classifier.description.trained_classes)


def _stored_spelling(info: ClassifierInfo, label: str) -> str:
    for name in info.classes:
        if name_key(name) == name_key(str(label)):
            return name
    raise LookalikeError(f"{info.name} has no class {label!r}: choose from {', '.join(info.classes)}")


def rename_class(store: Store, name: str, old: str, new: str) -> ClassifierInfo:
    name = storage.existing_name(store, name)
    new = class_name(new)
    with store.writing() as connection:
        classifier = storage.read_classifier(connection, name)
        info = classifier.description.info
        old = _stored_spelling(info, old)
        if any(name_key(other) == name_key(new) for other in info.classes if other != old):
            raise LookalikeError(f"{name} has a class {new!r} already: choose another name")
        classifiers.rename_label(connection, name, old, new)
        classes = [new if label == old else label for label in info.classes]
        columns = [new if label == old else label for label in classifier.description.trained_classes]
        return _set_classes(connection, classifier, classes, columns)


def remove_class(store: Store, name: str, label: str) -> ClassifierInfo:
    name = storage.existing_name(store, name)
    with store.writing() as connection:
        classifier = storage.read_classifier(connection, name)
        info = classifier.description.info
        label = _stored_spelling(info, label)
        count = sum(label in labels for labels in _labels_by_picture(connection, name).values())
        if count:
            raise LookalikeError(f"{count} photos have the label {label!r}: take it off them first")
        columns = classifier.description.trained_classes
        if label in columns:
            raise LookalikeError(f"{name} still predicts {label!r}: train it again first")
        return _set_classes(connection, classifier, [other for other in info.classes if other != label], columns)


def _digest_of(store: Store, image: ImageInput) -> bytes:
    """Of an indexed picture. One that is named by its id need not be online."""
    place = located(image)
    if isinstance(place, int):
        path_of(store, place)  # Refuses an id that the collection does not hold.
        with store.reading() as connection:
            for row in catalog.picture_rows(connection, [place]).values():
                return row.digest
    source = source_of(store, place)
    with store.reading() as connection:
        if not catalog.ids_of_digests(connection, [source.digest]):
            raise unusable(source.name, "it is not in the collection, and only indexed files can be labelled")
    return source.digest


def _relabelled(signs: Mapping[str, int], add: str | None, remove: str | None, only: bool) -> Signs:
    changed = {} if only else {label: sign for label, sign in signs.items() if label != remove}
    if add is not None:
        changed[add] = 1
    return changed


def label_pictures(
    store: Store, name: str, images: Sequence[ImageInput], add: str | None, remove: str | None, only: bool
) -> None:
    name = storage.existing_name(store, name)
    digests = [_digest_of(store, image) for image in images]
    with store.writing() as connection:
        info = _add_classes(connection, name, [] if add is None else [add])
        add = None if add is None else _stored_spelling(info, add)
        remove = None if remove is None else _stored_spelling(info, remove)
        before = classifiers.read_labels(connection, name, digests)
        after = {digest: _relabelled(before.get(digest, {}), add, remove, only) for digest in digests}
        classifiers.correct_labels(connection, name, after)


def _labels_by_picture(connection: Transaction, name: str) -> dict[int, list[str]]:
    stored = classifiers.read_labels(connection, name)
    ids = classifiers.present_ids(connection, stored)
    return {picture: applying(stored[digest]) for digest, picture in ids.items()}


def labels_by_picture(store: Store, name: str) -> dict[int, list[str]]:
    name = storage.existing_name(store, name)
    with store.reading() as connection:
        return _labels_by_picture(connection, name)
