"""Linear SVMs for any number of pictures, by dual coordinate descent (Hsieh and others, 2008).

This is liblinear's algorithm, arranged for dense features. It solves all classes and folds together and takes the
pictures a block at a time, so that nearly all its work is matrix products. Its time is linear in the pictures.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from indexer.arrays import Array
from indexer.progress import log

# The constant feature whose weight is the bias. A larger one would tie all pictures together, and slow the descent.
BIAS_FEATURE = 0.3
_BLOCK_ROWS = 128
_MAX_PASSES = 200
# The descent ends when the objective is provably within this share of its minimum. Accuracy settles long before.
_TOLERANCE = 0.05


@dataclass(frozen=True)
class CompactRows:
    """Features at one byte a value, with a scale for each row."""

    values: Array
    scales: Array

    @classmethod
    def of(cls, blocks: Iterable[Array], count: int, width: int) -> "CompactRows":
        rows = cls(np.empty((count, width), np.int8), np.empty((count, 1), np.float32))
        start = 0
        for block in blocks:
            scales = np.abs(block).max(axis=1, keepdims=True).clip(1e-12) / 127
            end = start + len(block)
            rows.values[start:end] = np.rint(block / scales)
            rows.scales[start:end] = scales
            start = end
        return rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, rows: Array) -> Array:
        return self.values[rows] * self.scales[rows]


def descend(
    features: Array | CompactRows, signs: Array, cost: float, seed: int, tolerance: float = _TOLERANCE
) -> tuple[Array, Array]:
    """Minimises |w|²/2 + cost * sum(max(0, 1 - sign * decision)²) for each column of signs [pictures, problems].

    Returns weights [problems, features + 1] that end in the bias, and decisions shaped like the signs.
    """
    chance = np.random.default_rng(seed)
    order = chance.permutation(len(signs))
    blocks = [order[start : start + _BLOCK_ROWS] for start in range(0, len(order), _BLOCK_ROWS)]
    descent = _Descent(features, signs, cost, blocks)
    for _ in range(_MAX_PASSES):
        if descent.one_pass(chance) <= tolerance:
            break
    else:
        log.warning("The SVM has not converged after %d passes: a lower cost converges sooner", _MAX_PASSES)
    decisions = np.empty(signs.shape, np.float32)
    for rows in blocks:
        decisions[rows] = features[rows] @ descent.weights + descent.biases
    return np.column_stack([descent.weights.T, descent.biases]), decisions


class _Descent:
    """The weights are always `features.T @ duals`. A dual has the sign of its label, or is zero."""

    def __init__(self, features: Array | CompactRows, signs: Array, cost: float, blocks: list[Array]) -> None:
        self._features = features
        self._signs = signs
        self._cost = cost
        self._ridge = np.float32(0.5 / cost)
        self._blocks = blocks
        self._kernels: dict[int, Array] = {}
        self._duals = np.zeros(signs.shape, np.float32)
        self.weights = np.zeros((features.shape[1], signs.shape[1]), np.float32)
        self.biases = np.zeros(signs.shape[1], np.float32)

    def one_pass(self, chance: np.random.Generator) -> float:
        """Returns the duality gap as a share of the objective, both summed as the pass goes along."""
        loss = 0.0
        gap = 0.0
        for number in chance.permutation(len(self._blocks)):
            block_loss, block_gap = self._update_block(int(number))
            loss += block_loss
            gap += block_gap
        objective = loss + 0.5 * float(np.square(self.weights).sum() + np.square(self.biases / BIAS_FEATURE).sum())
        return gap / max(objective, 1e-12)

    def _update_block(self, number: int) -> tuple[float, float]:
        """Returns the block's loss and its part of the duality gap, before the update."""
        rows = self._blocks[number]
        features = self._features[rows]
        signs = self._signs[rows].astype(np.float32)
        duals = self._duals[rows]
        if number not in self._kernels:
            self._kernels[number] = features @ features.T + np.float32(BIAS_FEATURE**2)
        errors = signs - (features @ self.weights + self.biases)
        changes = self._changes(self._kernels[number], signs, duals, errors)
        self._duals[rows] += changes
        self.weights += features.T @ changes
        self.biases += BIAS_FEATURE**2 * changes.sum(axis=0)

        loss = self._cost * float(np.square(np.maximum(signs * errors, 0)).sum())
        dual_objective = float((duals * errors - self._ridge / 2 * np.square(duals)).sum())
        return loss, loss - dual_objective

    def _changes(self, kernel: Array, signs: Array, duals: Array, errors: Array) -> Array:
        """The best step for each picture in turn. The kernel tells how the steps so far have moved its decisions."""
        gradients = errors - self._ridge * duals
        curvatures = np.diag(kernel) + self._ridge
        lowest = np.where(signs < 0, -np.inf, -duals)
        highest = np.where(signs > 0, np.inf, -duals)
        changes = np.zeros_like(duals)
        for row in range(len(duals)):
            step = (gradients[row] - kernel[row, :row] @ changes[:row]) / curvatures[row]
            changes[row] = np.minimum(np.maximum(step, lowest[row]), highest[row])
        return changes
