"""Context-aware region refining (Algorithms 1 and 2), over stored region codes.

Every (run, class) pair is one "classifier", so that the folds share each pass over the codes.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from indexer.arrays import Array, batched
from indexer.boxes import telling_regions
from indexer.features.regions import Regions
from indexer.parallel import parallel_map
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.methods.context import Context, plan_of
from retrieval.classify.methods.linear import apply_linear
from retrieval.classify.options import TrainingOptions
from retrieval.classify.whitening import fit_whitening

T = TypeVar("T")
_POOLED_BYTES = 400 << 20


def boosting_weights(signs: Array, decisions: Array) -> Array:
    """Eq. 3 for each classifier. Half an error is added to both sides, so that no error gives a finite weight."""
    wrong = ((signs * decisions <= 0) & (signs != 0)).sum(axis=0) + 0.5
    right = (signs != 0).sum(axis=0) + 1 - wrong
    return np.log(right / wrong).clip(1e-3).astype(np.float32)


class _Training:
    def __init__(self, examples: Examples, signs: Array, options: TrainingOptions) -> None:
        self._examples, self._signs, self._options = examples, signs, options
        self._plan = plan_of(examples.recipe, options)
        self._cost = options.cost

    def _each_block(self, compute: Callable[[Context, slice], T]) -> Iterator[T]:
        def numbered() -> Iterator[tuple[Regions, slice]]:
            start = 0
            for regions in self._examples.regions():
                yield regions, slice(start, start := start + len(regions))

        return parallel_map(lambda block: compute(Context(block[0], self._plan), block[1]), numbered())

    def first_round(self) -> tuple[Array, Array]:
        """Weights [runs, classes, width + 1], and decisions shaped like the signs."""
        from retrieval.classify.methods.svm import Design, fit_linear

        blocks = self._each_block(lambda context, _: (context.shared(), context.first_features()))
        shared, first = map(np.vstack, zip(*blocks))
        self._whiten = fit_whitening(shared) if shared.size else lambda rows: rows
        self._design = Design(self._whiten(shared))
        features = np.hstack([self._design.shared, first])
        weights, decisions = fit_linear(features, self._signs, self._options.cost, self._options.seed)
        weights[..., : shared.shape[1]] = self._whiten(weights[..., : shared.shape[1]])
        return weights, decisions

    def refining_round(self, earlier: list[Array]) -> tuple[Array, Array]:
        from retrieval.classify.methods.svm import best_cost, cost_classes, solve

        signs, design, (pictures, runs, classes) = self._signs, self._design, self._signs.shape
        first, *refined = (weights.reshape(runs * classes, -1) for weights in earlier)
        blocks = self._each_block(lambda context, _: context.top_regions(context.region_scores(first, refined)))
        chosen = np.concatenate(list(blocks)).reshape(pictures, runs, classes, -1)

        def pooled(columns: list[int], run_count: int) -> Array:
            """[columns, runs, pictures, width]"""
            picks = chosen[:, :run_count, columns].transpose(0, 2, 1, 3).reshape(pictures, -1, chosen.shape[3])
            result = None
            for rows, block in self._each_block(lambda context, rows: (rows, context.pooled(picks[rows]))):
                result = np.empty((picks.shape[1], pictures, block.shape[2]), np.float32) if result is None else result
                result[:, rows] = block.transpose(1, 0, 2)
            assert result is not None
            return result.reshape(len(columns), run_count, pictures, -1)

        sampled = cost_classes(signs[:, 0])
        sample = dict(zip(sampled, pooled(sampled, 1)[:, 0]))
        cost = self._cost = self._cost or best_cost(
            lambda at: design.with_own(sample[at]), signs[:, 0], self._options.seed
        )
        width = sample[0].shape[1]
        duals, decisions = np.zeros((2, runs, classes, pictures), np.float32)
        own_weights = np.zeros((runs, classes, width), np.float32)

        def train(job: tuple[int, Array]) -> None:
            column, contexts = job
            for run, own in enumerate(contexts):
                hint = duals[0, column] if run else None
                duals[run, column], decisions[run, column] = solve(
                    design.with_own(own), signs[:, run, column], cost, hint
                )
                own_weights[run, column] = duals[run, column] @ own

        for columns in batched(range(classes), max(1, _POOLED_BYTES // (4 * runs * pictures * width))):
            list(parallel_map(train, zip(columns, pooled(columns, runs))))
        return np.dstack([self._whiten(duals @ design.shared), own_weights, duals.sum(axis=2)]), decisions.transpose(
            2, 0, 1
        )


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    training = _Training(examples, signs, options)
    rounds: list[Array] = []
    fused, total = np.zeros(signs.shape, np.float32), np.zeros(signs.shape[1:], np.float32)
    for _ in range(options.rounds):
        weights, decisions = training.refining_round(rounds) if rounds else training.first_round()
        alpha = boosting_weights(signs, decisions)
        rounds.append(weights * alpha[..., None])
        fused, total = fused + alpha * decisions, total + alpha
    # Dividing by the sum of the alphas keeps classes comparable, and changes no choice of region.
    return {f"round{number}": weights[0] / total[0, :, None] for number, weights in enumerate(rounds)}, fused / total


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    plan = plan_of(examples.recipe, options)
    first, *refined = (weights[f"round{number}"] for number in range(options.rounds))

    def decisions_of(regions: Regions) -> Decisions:
        context = Context(regions, plan)
        shared = context.shared()
        values = apply_linear(np.hstack([shared, context.first_features()]), first)
        for done, latest in enumerate(refined):
            pooled = context.pooled(context.top_regions(context.region_scores(first, refined[:done])))
            values += shared @ latest[:, : shared.shape[1]].T + latest[:, -1]
            values += np.einsum("pcw,cw->pc", pooled, latest[:, shared.shape[1] : -1])
        telling = telling_regions(context.region_scores(first, refined), regions.boxes[:, None])
        return Decisions(values, np.stack([regions.shown_box(at, numbers) for at, numbers in enumerate(telling)]))

    return parallel_map(decisions_of, examples.regions())
