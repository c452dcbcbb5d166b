"""Finds labels that the other pictures' labels contradict.

Each picture is judged by a ridge regression on all the others. That is leave-one-out cross-validation, and has a closed
form. A wrong label also pulls a least-squares fit less than it pulls an SVM.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit

from indexer.arrays import Array
from retrieval.classify.calibration import calibrate
from retrieval.classify.metrics import is_multi_label

_PENALTY = 0.1
_BLOCK_ROWS = 4096
# With fewer, too little is left of a class to judge its own pictures by.
_MIN_CLASS_SIZE = 3
# For several labels a picture. A descriptor overlooks small things more often than it imagines them.
_SURELY_WRONG = 0.95
_SURELY_MISSING = 0.75


class Suspect(NamedTuple):
    """`label` and `likelier` are columns. With several labels a picture, one of them is None."""

    row: int
    # The label that seems wrong.
    label: int | None
    # The label that seems right, and that the picture lacks.
    likelier: int | None
    # The probability that the label is wrong or missing.
    score: float


def suspect_labels(features: Array, signs: Array, multi_label: bool | None = None) -> list[Suspect]:
    """The surest first. `features` has one row for each distinct picture, since a copy would vouch for its twin."""
    can_be_judged = (signs > 0).sum(axis=0) >= _MIN_CLASS_SIZE
    if signs.shape[1] < 2 or not can_be_judged.any():
        return []
    if multi_label is None:
        multi_label = is_multi_label(signs)
    decisions = leave_one_out(features, (signs > 0).astype(np.float32))
    find = _wrong_or_missing if multi_label else _mistaken_classes
    return sorted(find(signs, decisions, can_be_judged), key=lambda suspect: -suspect.score)


def _mistaken_classes(signs: Array, decisions: Array, can_be_judged: Array) -> list[Suspect]:
    slope = calibrate(signs, decisions, multi_label=False).slope
    rows, labels = np.nonzero((signs > 0) & can_be_judged)
    best = decisions.argmax(axis=1)[rows]
    leads = (decisions[rows, best] - decisions[rows, labels]).astype(np.float64)
    probabilities = expit(slope * leads)
    return [
        Suspect(int(rows[at]), int(labels[at]), int(best[at]), float(probabilities[at]))
        for at in np.flatnonzero(leads > 0)
    ]


def _wrong_or_missing(signs: Array, decisions: Array, can_be_judged: Array) -> list[Suspect]:
    applies = calibrate(signs, decisions, multi_label=True).probabilities(decisions)
    wrong = np.argwhere((signs > 0) & (1 - applies > _SURELY_WRONG) & can_be_judged).tolist()
    missing = np.argwhere((signs < 0) & (applies > _SURELY_MISSING) & can_be_judged).tolist()
    suspects = [Suspect(row, column, None, float(1 - applies[row, column])) for row, column in wrong]
    return suspects + [Suspect(row, None, column, float(applies[row, column])) for row, column in missing]


def leave_one_out(features: Array, targets: Array) -> Array:
    """Each row's targets as the ridge regression on all other rows predicts them."""
    if len(features) <= features.shape[1]:
        return _through_pictures(features.astype(np.float32, copy=False), targets)
    return _through_features(features, targets)


def _inverse_root(products: Array) -> Array:
    """R, such that R.T @ R is the inverse of `products` with the penalty on its diagonal."""
    identity = np.eye(len(products), dtype=np.float32)
    return solve_triangular(cholesky(products + _PENALTY * identity, lower=True), identity, lower=True)


def _through_pictures(features: Array, targets: Array) -> Array:
    root = _inverse_root(features @ features.T)
    duals = root.T @ (root @ targets)
    return targets - duals / np.square(root).sum(axis=0)[:, None]


def _through_features(features: Array, targets: Array) -> Array:
    """Memory does not grow with the square of the number of pictures."""
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(features), _BLOCK_ROWS)]
    width = features.shape[1]
    scatter = np.zeros((width, width), np.float32)
    class_sums = np.zeros((width, targets.shape[1]), np.float32)
    for block in blocks:
        rows = features[block].astype(np.float32)
        scatter += rows.T @ rows
        class_sums += rows.T @ targets[block]
    root = _inverse_root(scatter)
    weights = root @ class_sums
    decisions = np.empty_like(targets)
    for block in blocks:
        rows = features[block].astype(np.float32) @ root.T
        leverage = np.square(rows).sum(axis=1, keepdims=True)
        decisions[block] = (rows @ weights - leverage * targets[block]) / (1 - leverage)
    return decisions
