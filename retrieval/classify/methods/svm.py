"""Linear SVMs with the squared hinge loss, which is liblinear's objective.

Once the support vectors are known, such an SVM is a ridge regression on them. So `solve` takes Newton steps: it guesses
the support vectors, solves the regression, and corrects the guess. That suits CARR, which trains hundreds of SVMs that
each rest on a few hundred pictures and share most of their inner products. A step's cost grows with the cube of the
support vectors, so `fit_linear` hands larger sets to coordinate descent.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from indexer.arrays import Array, largest, spread
from indexer.parallel import parallel_map
from indexer.progress import log
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.methods.coordinate_descent import CompactRows, descend

COSTS = (1.0, 4.0, 16.0)
MAX_NEWTON_PICTURES = 2500
_COST_FOLDS = 4
# Up to so many pictures a class, a cost of 1 does well.
_SMALL_CLASS = 20
_CLASSES_FOR_COST = 8
_MAX_GRAM_ROWS = 16_000
# A regression on so few rows is quick, however few the features.
_FEW_ROWS = 500
_MIN_NEW_ROWS = 64
_MAX_GUESSES = 40
_MAX_SEARCHES = 200
_TOLERANCE = 0.01


class Solution(NamedTuple):
    """The weights are `duals @ features`, and the bias is the sum of the duals."""

    duals: Array
    decisions: Array


class Design:
    """A matrix of features: those that all problems share, those of one problem, and a constant for the bias."""

    def __init__(self, shared: Array, own: Array | None = None, gram: Array | None = None) -> None:
        self.shared = shared
        self.own = shared[:, :0] if own is None else own
        if gram is None and shared.size and len(shared) <= _MAX_GRAM_ROWS:
            gram = shared @ shared.T
        self._gram = gram

    def with_own(self, own: Array) -> "Design":
        return Design(self.shared, own, self._gram)

    def ridge(self, rows: Array, targets: Array, penalty: float) -> Solution:
        """Regularised least squares on some rows, with decisions on all rows."""
        width = self.shared.shape[1] + self.own.shape[1] + 1
        has_many_more_rows = len(rows) > max(2 * width, _FEW_ROWS)
        if has_many_more_rows or len(rows) > _MAX_GRAM_ROWS:
            coefficients, decisions = self._primal_ridge(rows, targets, penalty)
        else:
            coefficients, decisions = self._dual_ridge(rows, targets, penalty)
        duals = np.zeros(len(self.shared), np.float32)
        duals[rows] = coefficients
        return Solution(duals, decisions)

    def _primal_ridge(self, rows: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
        """One equation for each feature."""
        features = np.hstack([self.shared[rows], self.own[rows], np.ones((len(rows), 1))], dtype=np.float64)
        weights = _solve_penalised(features.T @ features, features.T @ targets, penalty)
        coefficients = (targets - features @ weights) / penalty
        shared_weights, own_weights, bias = np.split(weights.astype(np.float32), [self.shared.shape[1], -1])
        return coefficients, self.shared @ shared_weights + self.own @ own_weights + bias

    def _dual_ridge(self, rows: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
        """One equation for each row."""
        own = self.own[rows]
        own_kernel = own @ own.T + 1 if own.size else 1  # The 1 is the constant's.
        if self._gram is None:
            shared = self.shared[rows]
            coefficients = _solve_penalised(shared @ shared.T + own_kernel, targets, penalty)
            shared_decisions = self.shared @ (coefficients @ shared)
        else:
            products = self._gram[rows]
            coefficients = _solve_penalised(products[:, rows] + own_kernel, targets, penalty)
            shared_decisions = coefficients @ products
        return coefficients, shared_decisions + self.own @ (coefficients @ own) + coefficients.sum()

    def affinity(self, rows: Array) -> Array:
        """The inner product of every row with the mean of some."""
        shared = self.shared @ self.shared[rows].mean(axis=0) if self._gram is None else self._gram[rows].mean(axis=0)
        return shared + self.own @ self.own[rows].mean(axis=0)


def _solve_penalised(matrix: Array, right: Array, penalty: float) -> Array:
    """Solves (matrix + penalty * I) x = right by Cholesky, or in double precision where rounding defeats that."""
    matrix[np.diag_indices_from(matrix)] += penalty
    cholesky_solve = lapack.sposv if matrix.dtype == np.float32 else lapack.dposv
    _, solution, failed = cholesky_solve(matrix.T, right, lower=True)
    if failed:
        return np.linalg.solve(matrix.astype(np.float64), right).astype(matrix.dtype)
    return solution


def _slack(signs: Array, decisions: Array) -> Array:
    """How far each picture falls short of the margin: negative beyond it, and zero for those left out."""
    return (1 - signs * decisions) * (signs != 0)


def _squared_hinge(signs: Array, decisions: Array) -> float:
    return float(np.square(_slack(signs, decisions).clip(0)).sum())


def solve(design: Design, signs: Array, cost: float, hint: Array | None = None) -> Solution:
    """Minimises |w|²/2 + cost * sum(max(0, 1 - sign * decision)²). `hint` holds the duals of a similar problem."""
    signs = signs.astype(np.float32)
    support = _first_guess(design, signs, hint)
    for _ in range(_MAX_GUESSES):
        solution = design.ridge(support, signs[support], 0.5 / cost)
        slack = _slack(signs, solution.decisions)
        if _is_optimal(slack, support, cost):
            return solution
        support = _next_guess(slack, support)
    return solve_with_line_search(design, signs, cost)


def _first_guess(design: Design, signs: Array, hint: Array | None) -> Array:
    """The support vectors of a similar problem, or else the positives and the negatives that are nearest to them."""
    if hint is not None and (hint * signs > 0).any():
        return np.flatnonzero(hint * signs > 0)
    positives = np.flatnonzero(signs > 0)
    negatives = np.flatnonzero(signs < 0)
    if not positives.size or not negatives.size:
        return np.flatnonzero(signs)
    nearest = largest(design.affinity(positives)[negatives], _MIN_NEW_ROWS + 2 * len(positives))
    return np.append(positives, negatives[nearest])


def _violators(slack: Array, support: Array) -> Array:
    """The pictures inside the margin that the guess lacks."""
    is_violator = slack > _TOLERANCE
    is_violator[support] = False
    return np.flatnonzero(is_violator)


def _is_optimal(slack: Array, support: Array, cost: float) -> bool:
    has_needless_support = (slack[support] < -_TOLERANCE / cost).any()
    return not has_needless_support and not _violators(slack, support).size


def _next_guess(slack: Array, support: Array) -> Array:
    """Only the worst violators join, which keeps the regressions small."""
    staying = support[slack[support] > 0]
    violators = _violators(slack, support)
    worst = largest(slack[violators], max(_MIN_NEW_ROWS, len(staying) // 2))
    return np.append(staying, violators[worst])


def solve_with_line_search(design: Design, signs: Array, cost: float) -> Solution:
    """For the rare problem whose guesses go round in circles. It is slower, but every step lowers the objective."""
    current = Solution(np.zeros(len(signs), np.float32), np.zeros(len(signs), np.float32))
    for _ in range(_MAX_SEARCHES):
        support = np.flatnonzero(_slack(signs, current.decisions) > 0)
        target = design.ridge(support, signs[support], 0.5 / cost)
        if _is_optimal(_slack(signs, target.decisions), support, cost):
            return target
        current = _best_between(current, target, signs, cost)
    log.warning("An SVM has not converged after %d steps: a lower cost converges sooner", _MAX_SEARCHES)
    return current


def _best_between(start: Solution, end: Solution, signs: Array, cost: float) -> Solution:
    from scipy.optimize import minimize_scalar

    def at(share: float) -> Solution:
        duals = start.duals + share * (end.duals - start.duals)
        decisions = start.decisions + share * (end.decisions - start.decisions)
        return Solution(duals, decisions)

    def objective(share: float) -> float:
        duals, decisions = at(share)
        squared_weights = float(duals @ decisions)
        return squared_weights / 2 + cost * _squared_hinge(signs, decisions)

    return at(float(minimize_scalar(objective, bounds=(0, 1)).x))


def cost_classes(signs: Array) -> list[int]:
    """The columns on which `best_cost` tries the costs."""
    return spread(signs.shape[1], _CLASSES_FOR_COST).tolist()


def best_cost(design_of: Callable[[int], Design], signs: Array, seed: int) -> float:
    """By 4-fold cross-validation on a spread of the classes, whose designs `design_of` gives."""
    folds = assign_folds(signs, min(_COST_FOLDS, len(signs)), seed)
    runs = with_folds(signs, folds)

    def loss_at_each_cost(column: int) -> list[float]:
        design = design_of(column)
        hints: dict[int, Array] = {}
        losses = []
        for cost in COSTS:
            decisions = np.zeros(runs.shape[:2], np.float32)
            for run in range(1, runs.shape[1]):
                solution = solve(design, runs[:, run, column], cost, hints.get(run))
                hints[run] = solution.duals
                decisions[:, run] = solution.decisions
            losses.append(_squared_hinge(signs[:, column], held_out(decisions, folds)))
        return losses

    losses_by_class = list(parallel_map(loss_at_each_cost, cost_classes(signs)))
    return COSTS[np.argmin(np.sum(losses_by_class, axis=0))]


def _cost_by_size(signs: Array) -> float:
    """With many pictures the cost matters too little to search for. Larger classes want a lower one."""
    typical_size = max(float(np.median((signs > 0).sum(axis=0))), _SMALL_CLASS)
    return (_SMALL_CLASS / typical_size) ** 0.5


def fit_linear(features: Array | CompactRows, signs: Array, cost: float | None, seed: int) -> tuple[Array, Array]:
    """One against the rest, for signs [pictures, runs, classes].

    Returns weights [runs, classes, features + 1] that end in the bias, and decisions shaped like the signs.
    """
    pictures, runs, classes = signs.shape
    if isinstance(features, CompactRows) or pictures > MAX_NEWTON_PICTURES:
        weights, decisions = descend(features, signs.reshape(pictures, -1), cost or _cost_by_size(signs[:, 0]), seed)
        return weights.reshape(runs, classes, -1), decisions.reshape(signs.shape)
    return fit_by_newton(features, signs, cost, seed)


def fit_by_newton(features: Array, signs: Array, cost: float | None, seed: int) -> tuple[Array, Array]:
    pictures, runs, classes = signs.shape
    design = Design(features)
    chosen_cost = cost or best_cost(lambda column: design, signs[:, 0], seed)

    def solve_runs(column: int) -> list[Solution]:
        whole = solve(design, signs[:, 0, column], chosen_cost)
        folds = [solve(design, signs[:, run, column], chosen_cost, whole.duals) for run in range(1, runs)]
        return [whole, *folds]

    duals = np.empty((runs, classes, pictures), np.float32)
    decisions = np.empty(signs.shape, np.float32)
    for column, solutions in enumerate(parallel_map(solve_runs, range(classes))):
        for run, solution in enumerate(solutions):
            duals[run, column] = solution.duals
            decisions[:, run, column] = solution.decisions
    slopes = (duals.reshape(-1, pictures) @ features).reshape(runs, classes, -1)
    return np.dstack([slopes, duals.sum(axis=2)]), decisions
