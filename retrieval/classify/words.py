"""Classifiers from class names alone. SigLIP places each name among the pictures, and the nearest name wins."""

from collections.abc import Iterator, Sequence

import numpy as np

from indexer.errors import LookalikeError
from indexer.features.text import Text, embed_text
from indexer.runtime.engine import Engine
from indexer.store.store import Store
from retrieval.classify import storage
from retrieval.classify.calibration import Calibration
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.names import classifier_name, distinct_classes
from retrieval.classify.options import TrainingOptions
from retrieval.classify.results import ClassifierInfo
from retrieval.classify.storage import Classifier, Description, Request

METHOD = "words"
# The decisions are cosines. The wording, the slope and the floor were chosen on photos of Caltech-101.
_PROMPT = "a photo of a {}."
_CALIBRATION = Calibration(slope=100.0, exclusive=True, floor=0.04)


def train_from_words(store: Store, engine: Engine, name: str, names: Sequence[str]) -> ClassifierInfo:
    name = classifier_name(name)
    classes = distinct_classes(names)
    if len(classes) < 2:
        raise LookalikeError("a classifier needs two classes or more, such as cat,dog")
    if store.settings() and store.features_or_default().get(Text) is None:
        raise LookalikeError("classes from words need text features: run lookalike index --with text")
    prompts = [_PROMPT.format(label.replace("_", " ").lower()) for label in classes]
    weights = {"names": np.stack([embed_text(engine, prompt) for prompt in prompts])}
    info = ClassifierInfo(name, METHOD, classes, images=0, multi_label=False, scores={})
    description = Description(info, TrainingOptions(), Text().key, Request(), classes, _CALIBRATION)
    with store.writing() as connection:
        storage.write_classifier(connection, Classifier(description, weights))
    return info


def decide(examples: Examples, weights: Weights) -> Iterator[Decisions]:
    (space,) = Text().spaces()
    for block in examples.vectors(space):
        yield Decisions(block @ weights["names"].T)
