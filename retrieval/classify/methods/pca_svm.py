"""ResFeats with PCA and a linear SVM: the flattened map is reduced to as many axes as it has channels."""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array, principal_weights, spread, unit
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.methods.map_store import map_blocks, over_views, stored_maps, views_in
from retrieval.classify.methods.svm import COSTS, fit_linear
from retrieval.classify.metrics import summary
from retrieval.classify.options import TrainingOptions

_SAMPLE_SIZE = 4096
_ROWS, _COLUMNS = 4096, 8192


def _floats(values: Array) -> Array:
    return values.astype(np.float32)


def _lengths(rows: Array) -> Array:
    return np.maximum([np.linalg.norm(_floats(row)) for row in rows], 1e-6).astype(np.float32)


def _best_cost(features: Array, signs: Array, options: TrainingOptions) -> float:
    """By the score of 4-fold cross-validation over all classes, with one view of each picture."""
    folds = assign_folds(signs, min(4, len(signs)), options.seed)

    def score(cost: float) -> float:
        _, decisions = fit_linear(features[:: views_in(options)], with_folds(signs, folds), cost, options.seed)
        return next(iter(summary(signs, held_out(decisions, folds), bool(options.multi_label)).values()))

    return max(COSTS, key=score)


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    """Rows have unit length. Everything goes through inner products with a sample, so no axis is ever formed."""
    with stored_maps(examples, options) as maps:
        rows, sample = maps.reshape(len(maps), -1), spread(len(maps), _SAMPLE_SIZE)
        lengths, strips = (
            _lengths(rows),
            [slice(start, start + _COLUMNS) for start in range(0, rows.shape[1], _COLUMNS)],
        )

        def products(chosen: Array) -> Array:
            total = np.zeros((len(chosen), len(sample)), np.float32)
            for strip in strips:
                basis = _floats(rows[sample, strip])
                total += (basis if chosen is sample else _floats(rows[chosen, strip])) @ basis.T
            return total / lengths[chosen, None] / lengths[sample]

        gram = products(sample)
        means = gram.mean(axis=0)
        mixing, _ = principal_weights(gram - means - means[:, None] + means.mean(), maps.shape[1])
        mixing -= mixing.mean(axis=0)
        if len(sample) == len(rows):
            features = (gram - means) @ mixing
        else:
            starts = range(0, len(rows), _ROWS)
            features = np.vstack([(products(np.arange(len(rows))[at : at + _ROWS]) - means) @ mixing for at in starts])
        cost = options.cost or _best_cost(features, signs[:, 0], options)
        weights, decisions = fit_linear(features, signs.repeat(views_in(options), axis=0), cost, options.seed)
        # PCA and SVM are both linear, so they fold into one weight for each value of the map.
        on_sample = weights[0, :, :-1] @ mixing.T
        folded = np.hstack([on_sample / lengths[sample] @ _floats(rows[sample, strip]) for strip in strips])
    kept = {"weights": folded.astype(np.float16), "bias": weights[0, :, -1] - on_sample @ means}
    return kept, over_views(decisions, options)


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    folded = weights["weights"].astype(np.float32)
    for maps in map_blocks(examples, options):
        yield Decisions(over_views(unit(_floats(maps.reshape(len(maps), -1))) @ folded.T + weights["bias"], options))
