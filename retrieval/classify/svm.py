"""Linear SVMs with the squared hinge loss: liblinear's objective, solved by Newton steps on the support vectors.

CARR trains hundreds of SVMs, each with few positives. Each rests on a few hundred pictures, and all share most of their
inner products; liblinear can use neither fact.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from indexer.arrays import Array, largest, spread
from indexer.parallel import parallel_map
from retrieval.classify.folds import assign_folds, held_out, with_folds

COSTS = (1.0, 4.0, 16.0)
_COST_FOLDS = 4
_CLASSES_FOR_COST = 8
_MAX_GRAM_ROWS = 16_000
_MAX_STEPS = 60
_TOLERANCE = 0.01


class Design:
    """Features that all problems share, followed by those of one problem, and a constant for the bias."""

    def __init__(self, shared: Array, own: Array | None = None, gram: Array | None = None) -> None:
        self.shared, self.own = shared, shared[:, :0] if own is None else own
        wants_gram = gram is None and shared.shape[1] and len(shared) <= _MAX_GRAM_ROWS
        self._gram = shared @ shared.T if wants_gram else gram

    def with_own(self, own: Array) -> "Design":
        return Design(self.shared, own, self._gram)

    def ridge(self, rows: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
        """Regularised least squares on some rows: their dual coefficients, and the decisions on all rows."""
        own = self.own[rows]
        if len(rows) > 2 * (self.shared.shape[1] + own.shape[1] + 1) > 500 or len(rows) > _MAX_GRAM_ROWS:
            features = np.hstack([self.shared[rows], own, np.ones((len(rows), 1))], dtype=np.float64)
            weights = _solve(features.T @ features, features.T @ targets, penalty)
            shared, mine, (bias,) = np.split(weights.astype(np.float32), [self.shared.shape[1], -1])
            return (targets - features @ weights) / penalty, self.shared @ shared + self.own @ mine + bias
        products = None if self._gram is None else self._gram[rows]
        kernel = (shared := self.shared[rows]) @ shared.T if products is None else products[:, rows]
        duals = _solve(kernel + 1 + own @ own.T if own.size else kernel + 1, targets, penalty)
        decisions = self.shared @ (duals @ shared) if products is None else duals @ products
        return duals, decisions + self.own @ (duals @ own) + duals.sum()

    def affinity(self, rows: Array) -> Array:
        """Of every row to the mean of some."""
        shared = self.shared @ self.shared[rows].mean(axis=0) if self._gram is None else self._gram[rows].mean(axis=0)
        return shared + self.own @ self.own[rows].mean(axis=0)


def _solve(matrix: Array, right: Array, penalty: float) -> Array:
    matrix.flat[:: len(matrix) + 1] += penalty
    solver = lapack.sposv if matrix.dtype == np.float32 else lapack.dposv
    _, solution, failed = solver(matrix.T, right, lower=True)
    return np.linalg.solve(matrix.astype(np.float64), right).astype(matrix.dtype) if failed else solution


class Solution(NamedTuple):
    """The weights are `duals @ features`, and the bias is the sum of the duals."""

    duals: Array
    decisions: Array


def solve(design: Design, signs: Array, cost: float, hint: Array | None = None) -> Solution:
    """Minimises |w|²/2 + cost * sum(max(0, 1 - sign * decision)²). `hint` holds the duals of a similar problem."""
    signs, duals = signs.astype(np.float32), np.zeros(len(signs), np.float32)
    positives, negatives = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
    if hint is not None and (kept := np.flatnonzero(hint * signs > 0)).size:
        rows = kept
    elif positives.size and negatives.size:
        rows = np.append(positives, negatives[largest(design.affinity(positives)[negatives], 64 + 2 * len(positives))])
    else:
        rows = np.flatnonzero(signs)
    for _ in range(_MAX_STEPS):
        duals[:] = 0
        duals[rows], decisions = design.ridge(rows, signs[rows], 0.5 / cost)
        slack = (1 - signs * decisions) * (signs != 0)
        staying, spent = rows[slack[rows] > 0], (slack[rows] < -_TOLERANCE / cost).any()
        slack[rows] = 0
        joining = np.flatnonzero(slack > _TOLERANCE)
        if not joining.size and not spent:
            break
        rows = np.append(staying, joining[largest(slack[joining], max(64, len(staying) // 2))])
    return Solution(duals, decisions)


def best_cost(design_of: Callable[[int], Design], signs: Array, seed: int) -> float:
    """By 4-fold cross-validation on a spread of the classes, whose designs `design_of` gives."""
    folds = assign_folds(signs, min(_COST_FOLDS, len(signs)), seed)
    runs = with_folds(signs, folds)

    def losses(column: int) -> list[float]:
        design, found = design_of(column), []
        hints: list[Array | None] = [None] * runs.shape[1]
        for cost in COSTS:
            decisions = np.zeros(runs.shape[:2], np.float32)
            for run in range(1, runs.shape[1]):
                hints[run], decisions[:, run] = solve(design, runs[:, run, column], cost, hints[run])
            slack = (1 - signs[:, column] * held_out(decisions, folds)).clip(0) * (signs[:, column] != 0)
            found.append(float(slack @ slack))
        return found

    return COSTS[np.argmin(np.sum(list(parallel_map(losses, cost_classes(signs))), axis=0))]


def cost_classes(signs: Array) -> list[int]:
    return spread(signs.shape[1], _CLASSES_FOR_COST).tolist()


def fit_linear(features: Array, signs: Array, cost: float | None, seed: int) -> tuple[Array, Array]:
    """One against the rest, for signs [pictures, runs, classes].

    Returns weights [runs, classes, features + 1] that end in the bias, and decisions shaped like the signs.
    """
    design = Design(features)
    chosen = cost or best_cost(lambda column: design, signs[:, 0], seed)

    def runs_of(column: int) -> list[Solution]:
        first = solve(design, signs[:, 0, column], chosen)
        return [first, *(solve(design, fold, chosen, first.duals) for fold in signs[:, 1:, column].T)]

    duals, decisions = np.array(list(parallel_map(runs_of, range(signs.shape[2])))).transpose(2, 1, 0, 3)
    weights = (duals.reshape(-1, len(features)) @ features).reshape(*duals.shape[:2], -1)
    return np.dstack([weights, duals.sum(axis=2)]), decisions.transpose(2, 0, 1)
