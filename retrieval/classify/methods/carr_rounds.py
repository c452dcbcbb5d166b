"""Trains one round of CARR: a linear SVM for every class, in every run of a cross-validation."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from indexer.arrays import Array, batched
from indexer.parallel import parallel_map
from retrieval.classify.examples import Examples
from retrieval.classify.methods.context import Context, map_contexts, plan_of
from retrieval.classify.methods.svm import Design, Solution, best_cost, cost_classes, fit_linear, solve
from retrieval.classify.options import TrainingOptions
from retrieval.classify.whitening import fit_whitening

T = TypeVar("T")
# Pooled context regions are held for as many classes as fit in this.
_POOLED_BYTES = 400 << 20


class Round(NamedTuple):
    weights: Array  # [runs, classes, features + 1]
    decisions: Array  # [pictures, runs, classes]


class RoundTrainer:
    def __init__(self, examples: Examples, signs: Array, options: TrainingOptions) -> None:
        self._examples = examples
        self._signs = signs
        self._options = options
        self._plan = plan_of(examples.recipe, options)
        self._refining_cost = options.cost
        descriptors = np.vstack(self._of_each_block(lambda context: context.descriptor))
        self._whitening = fit_whitening(descriptors) if descriptors.size else None
        self._design = Design(self._whitened(descriptors))

    def _of_each_block(self, compute: Callable[[Context], T]) -> list[T]:
        return list(map_contexts(compute, self._examples, self._plan))

    def _whitened(self, rows: Array) -> Array:
        """Takes descriptors to what the SVMs see. It is symmetric, so it also takes the SVMs' weights back."""
        return self._whitening(rows) * self._plan.descriptor_weight if self._whitening else rows

    def _finished(self, weights: Array, decisions: Array) -> Round:
        width = self._design.shared.shape[1]
        weights[..., :width] = self._whitened(weights[..., :width])
        return Round(weights, decisions)

    def first_round(self) -> Round:
        features = np.hstack([self._design.shared, np.vstack(self._of_each_block(Context.pool_all))])
        weights, decisions = fit_linear(features, self._signs, self._options.cost, self._options.seed)
        return self._finished(weights, decisions)

    def refining_round(self, earlier: list[Array]) -> Round:
        pictures, runs, classes = self._signs.shape
        chosen = self._context_regions(earlier)
        if self._refining_cost is None:
            self._refining_cost = self._best_cost(chosen)
        classes_at_once = max(1, _POOLED_BYTES // (4 * runs * pictures * self._refining_width))
        trained: list[Round] = []
        for columns in batched(range(classes), classes_at_once):
            pooled = self._pooled(chosen[:, :, columns])
            trained += parallel_map(lambda job: self._train_class(*job), zip(columns, pooled))
        weights = np.stack([of_class.weights for of_class in trained], axis=1)
        return self._finished(weights, np.stack([of_class.decisions for of_class in trained], axis=2))

    def _context_regions(self, earlier: list[Array]) -> Array:
        """[pictures, runs, classes, K]. Every pair of a run and a class is one classifier."""
        classifiers = [weights.reshape(-1, weights.shape[2]) for weights in earlier]
        blocks = self._of_each_block(lambda context: context.context_regions(classifiers))
        return np.concatenate(blocks).reshape(*self._signs.shape, self._plan.kept)

    @cached_property
    def _refining_width(self) -> int:
        return next(map_contexts(lambda context: context.refining_codes.shape[2], self._examples, self._plan))

    def _pooled(self, chosen: Array) -> Array:
        """[classes, runs, pictures, width], for the runs and classes that `chosen` holds."""
        pictures, runs, classes, kept = chosen.shape
        pooled = np.empty((classes, runs, pictures, self._refining_width), np.float32)

        def fill(context: Context) -> None:
            block = context.pool_chosen(chosen[context.rows].reshape(-1, runs * classes, kept))
            pooled[:, :, context.rows] = block.reshape(len(block), runs, classes, -1).transpose(2, 1, 0, 3)

        self._of_each_block(fill)
        return pooled

    def _best_cost(self, chosen: Array) -> float:
        signs = self._signs[:, 0]
        columns = cost_classes(signs)
        pooled = self._pooled(chosen[:, :1, columns])
        designs = {column: self._design.with_own(of_class[0]) for column, of_class in zip(columns, pooled)}
        return best_cost(designs.__getitem__, signs, self._options.seed)

    def _train_class(self, column: int, pooled: Array) -> Round:
        """One class in every run, from its pooled context regions [runs, pictures, width]."""
        assert self._refining_cost is not None
        weights = []
        solutions: list[Solution] = []
        for run, regions in enumerate(pooled):
            # A fold's solution is close to that of the whole set.
            hint = solutions[0].duals if solutions else None
            solution = solve(self._design.with_own(regions), self._signs[:, run, column], self._refining_cost, hint)
            solutions.append(solution)
            duals = solution.duals
            weights.append(np.concatenate([duals @ self._design.shared, duals @ regions, [duals.sum()]]))
        return Round(np.stack(weights), np.stack([solution.decisions for solution in solutions], axis=1))
