"""Measures a stored classifier on labelled images."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.progress import log
from indexer.store import classifiers
from indexer.store.store import Store
from retrieval.classify import metrics
from retrieval.classify.labels import LabelSource, applying, read_labels, signs_of
from retrieval.classify.predicting import applying_labels, decide_on_images, usable_classifier
from retrieval.classify.results import ClassScore, Confusion, Mistake, Score
from retrieval.describer import Describer

_MAX_CONFUSIONS = 20
# The decision for a class that the classifier does not know.
_NEVER = -1e9


@dataclass(frozen=True)
class Trial:
    """What a classifier made of labelled images. The arrays are [images, classes]."""

    name: str
    multi_label: bool
    classes: list[str]
    paths: list[str]
    signs: Array
    decisions: Array
    probabilities: Array
    predicted: Array
    unsure: int
    seen: int


def run_trial(store: Store, describer: Describer, name: str, source: LabelSource) -> Trial:
    """The images are not added to the collection. A class that the classifier lacks counts against it."""
    classifier = usable_classifier(store, name)
    description = classifier.description
    name = description.info.name
    known = description.trained_classes
    given = read_labels(source, known)
    labelled_classes = {label for signs in given.values() for label in applying(signs)}
    if labelled_classes.isdisjoint(known):
        raise LookalikeError(f"none of the labels is a class of {name}, which has {', '.join(known[:10])}")
    unknown = sorted(labelled_classes.difference(known))
    if unknown:
        log.warning("%s lacks %d of the classes, such as %r: they count as mistakes", name, len(unknown), unknown[0])

    labels = list(given.values())
    paths = []
    digests = []
    usable_labels = []
    blocks = []
    for block in decide_on_images(store, describer, classifier, list(given)):
        paths += [image.name for image in block.images]
        digests += [image.digest for image in block.images]
        usable_labels += [labels[at] for at in block.positions]
        blocks.append(block.decisions.values)
    decisions = np.vstack(blocks)
    probabilities = description.calibration.probabilities(decisions)
    unsure = description.calibration.are_unsure(decisions.max(axis=1), probabilities.max(axis=1))
    signs = signs_of(usable_labels, known + unknown)
    unknown_columns = ((0, 0), (0, len(unknown)))
    return Trial(
        name=name,
        multi_label=description.info.multi_label or metrics.is_multi_label(signs),
        classes=known + unknown,
        paths=paths,
        signs=signs,
        decisions=np.pad(decisions, unknown_columns, constant_values=_NEVER),
        probabilities=np.pad(probabilities, unknown_columns),
        predicted=np.pad(applying_labels(description, probabilities), unknown_columns),
        unsure=int(unsure.sum()),
        seen=_count_seen(store, name, digests),
    )


def _count_seen(store: Store, name: str, digests: list[bytes]) -> int:
    with store.reading() as connection:
        trained_on = classifiers.read_labels(connection, name, digests)
    seen = sum(digest in trained_on for digest in digests)
    if seen:
        log.warning(
            "%d of the %d images are among the labels of %s, so the score flatters it", seen, len(digests), name
        )
    return seen


def score_of(trial: Trial) -> Score:
    mistakes = _mistakes(trial)
    return Score(
        name=trial.name,
        images=len(trial.paths),
        seen=trial.seen,
        unsure=trial.unsure,
        classes=_class_scores(trial),
        confusions=_confusions(mistakes),
        mistakes=mistakes,
        **metrics.summary(trial.signs, trial.decisions, trial.multi_label),
    )


def _class_scores(trial: Trial) -> list[ClassScore]:
    """Of the classes that have images."""
    members = (trial.signs > 0).sum(axis=0)
    found = (trial.predicted & (trial.signs > 0)).sum(axis=0)
    claimed = (trial.predicted & (trial.signs != 0)).sum(axis=0)
    average_precisions = metrics.average_precisions(trial.signs, trial.decisions)
    return [
        ClassScore(
            label=trial.classes[column],
            images=int(members[column]),
            recall=metrics.percent(found[column] / members[column]),
            precision=metrics.percent(found[column] / claimed[column]) if claimed[column] else None,
            average_precision=metrics.percent(average_precisions[column]),
        )
        for column in np.flatnonzero(members)
    ]


def _mistakes(trial: Trial) -> list[Mistake]:
    is_wrong = trial.predicted & (trial.signs < 0)
    sureness = np.where(is_wrong, trial.probabilities, 0)
    if trial.multi_label:
        is_missed = ~trial.predicted & (trial.signs > 0)
        sureness = np.where(is_missed, 1 - trial.probabilities, sureness)
        is_wrong |= is_missed
    mistakes = []
    for row in np.flatnonzero(is_wrong.any(axis=1)):
        labels = [trial.classes[column] for column in np.flatnonzero(trial.signs[row] > 0)]
        predicted = [trial.classes[column] for column in np.flatnonzero(trial.predicted[row])]
        mistakes.append(Mistake(trial.paths[row], labels, predicted, round(float(sureness[row].max()), 4)))
    return sorted(mistakes, key=lambda mistake: -mistake.score)


def _confusions(mistakes: list[Mistake]) -> list[Confusion]:
    """A label that was missed, with one that was predicted in its place."""
    counts: Counter[tuple[str, str]] = Counter()
    for mistake in mistakes:
        counts.update(product(mistake.missed(), mistake.wrong()))
    return [Confusion(label, predicted, count) for (label, predicted), count in counts.most_common(_MAX_CONFUSIONS)]
