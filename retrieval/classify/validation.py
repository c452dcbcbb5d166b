"""Trains a method along with its folds, and measures and calibrates it on the pictures that each fold left out."""

from statistics import median_low
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from retrieval.classify import metrics
from retrieval.classify.calibration import Calibration, calibrate
from retrieval.classify.examples import Examples, Weights
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.methods.registry import Method
from retrieval.classify.options import TrainingOptions

# Photos in the typical class: with fewer there are no scores, or only rough ones.
_MIN_CLASS_SIZE = 3
_RELIABLE_CLASS_SIZE = 5
# Beyond so many pictures, one fold measures well enough.
_MAX_PICTURES_FOR_ALL_FOLDS = 20_000


class Validated(NamedTuple):
    weights: Weights
    calibration: Calibration
    scores: dict[str, float]
    notes: list[str]


def fit_and_validate(method: Method, examples: Examples, signs: Array, options: TrainingOptions) -> Validated:
    multi_label = bool(options.multi_label)
    typical_size = median_low((signs > 0).sum(axis=0).tolist())
    notes = []
    if options.folds < 2 or typical_size < _MIN_CLASS_SIZE:
        if options.folds >= 2:
            notes.append(f"Too few photos to cross-validate: label {_RELIABLE_CLASS_SIZE} or more of each class")
        weights, _ = method.fit(examples, signs[:, None], options)
        return Validated(weights, Calibration(exclusive=not multi_label), {}, notes)
    if typical_size < _RELIABLE_CLASS_SIZE:
        notes.append(f"Too few photos to cross-validate well: label {_RELIABLE_CLASS_SIZE} or more of each class")

    # With more folds than a class has photos, the class of the photo left out would always be the smallest.
    folds = assign_folds(signs, min(options.folds, typical_size), options.seed)
    if len(signs) > _MAX_PICTURES_FOR_ALL_FOLDS:
        checked = folds == 0
        notes.append(f"The scores come from one fold of {checked.sum():,} photos")
        weights, decisions = method.fit(examples, np.stack([signs, signs * ~checked[:, None]], axis=1), options)
        checked_signs = signs[checked]
        checked_decisions = decisions[checked, 1]
    else:
        weights, decisions = method.fit(examples, with_folds(signs, folds), options)
        checked_signs = signs
        checked_decisions = held_out(decisions, folds)
    calibration = calibrate(checked_signs, checked_decisions, multi_label)
    return Validated(weights, calibration, metrics.summary(checked_signs, checked_decisions, multi_label), notes)
