"""A classifier as a file, for use in another collection: safetensors weights, with its description as JSON.

The file holds no labels, paths or code.
"""

import os
from dataclasses import replace
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from indexer.errors import LookalikeError, reason_of
from indexer.locations import StrPath, canonical
from indexer.presets import PRESETS
from indexer.store import classifiers
from indexer.store.store import Store
from retrieval.classify import storage
from retrieval.classify.names import classifier_name
from retrieval.classify.predicting import is_outdated, usable_classifier
from retrieval.classify.results import ClassifierInfo
from retrieval.classify.storage import Classifier, Description
from retrieval.outputs import write_output

MAX_FILE_BYTES = 900 << 20
_FORMAT = "lookalike-classifier-1"


def _checksum(description: str, classifier: Classifier) -> str:
    return str(classifiers.checksum_of(description, storage.packed_weights(classifier.weights)))


def save_to_file(store: Store, name: str, file: StrPath) -> Path:
    classifier = usable_classifier(store, name)
    description = msgspec.json.encode(classifier.description).decode()
    metadata = {
        "format": _FORMAT,
        "preset": store.features_or_default().recipe.name,
        "description": description,
        "checksum": _checksum(description, classifier),
    }
    return write_output(store, file, storage.packed_weights(classifier.weights, metadata))


def _read_file(path: str) -> tuple[Classifier, str]:
    """With the name of its preset."""
    if not os.path.isfile(path):
        raise LookalikeError(f"there is no file {path}")
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise LookalikeError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != _FORMAT:
                raise LookalikeError(f"{path} is not a classifier that this release of Lookalike can read")
            keys = file.keys()
            weights = {key: file.get_tensor(key) for key in keys}
        classifier = Classifier(msgspec.json.decode(metadata["description"], type=Description), weights)
        if metadata["checksum"] != _checksum(metadata["description"], classifier):
            raise LookalikeError(f"{path} is damaged: save the classifier again")
        return classifier, metadata["preset"]
    except (SafetensorError, msgspec.MsgspecError, KeyError) as error:
        raise LookalikeError(f"{path} is damaged, or is not a saved classifier ({reason_of(error)})") from error


def load_from_file(store: Store, file: StrPath, name: str | None) -> ClassifierInfo:
    path = canonical(file)
    classifier, preset = _read_file(path)
    info = classifier.description.info
    info = replace(info, name=classifier_name(info.name if name is None else name))
    description = msgspec.structs.replace(classifier.description, info=info)
    features = store.features_or_default()
    if is_outdated(description, features):
        advice = f"index some photos with --preset {preset}" if preset in PRESETS else "index some photos like that"
        if store.settings():
            advice = f"this collection has other features ({features.recipe.name}), so use another or convert it"
        raise LookalikeError(f"{path} was trained on the preset {preset}: {advice}")
    with store.writing() as connection:
        if info.name in classifiers.descriptions(connection):
            raise LookalikeError(f"there is a classifier {info.name} already: give this one another name")
        storage.write_classifier(connection, Classifier(description, classifier.weights))
    return info
