"""ResFeats with PCA and a linear SVM: the flattened map is reduced to as many axes as it has channels."""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array, principal_weights, spread, unit
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.map_store import map_blocks, over_views, stored_maps, views_in
from retrieval.classify.options import TrainingOptions
from retrieval.classify.svm import fit_linear

_SAMPLE_SIZE = 4096
_ROWS, _COLUMNS = 4096, 8192


def _lengths(rows: Array) -> Array:
    """Of the rows' square roots."""
    return np.sqrt(np.maximum([row.sum(dtype=np.float32) for row in rows], 1e-12)).astype(np.float32)


def _roots(values: Array) -> Array:
    return np.sqrt(values, dtype=np.float32)


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    """Rows are RootSIFT-normalised. Everything goes through inner products with a sample, so no axis is ever formed."""
    with stored_maps(examples, options) as maps:
        rows, sample = maps.reshape(len(maps), -1), spread(len(maps), _SAMPLE_SIZE)
        lengths, strips = (
            _lengths(rows),
            [slice(start, start + _COLUMNS) for start in range(0, rows.shape[1], _COLUMNS)],
        )

        def products(chosen: Array) -> Array:
            total = np.zeros((len(chosen), len(sample)), np.float32)
            for strip in strips:
                basis = _roots(rows[sample, strip])
                total += (basis if chosen is sample else _roots(rows[chosen, strip])) @ basis.T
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
        weights, decisions = fit_linear(features, signs.repeat(views_in(options), axis=0), options.cost, options.seed)
        # PCA and SVM are both linear, so they fold into one weight for each value of the map.
        on_sample = weights[0, :, :-1] @ mixing.T
        folded = np.hstack([on_sample / lengths[sample] @ _roots(rows[sample, strip]) for strip in strips])
    kept = {"weights": folded.astype(np.float16), "bias": weights[0, :, -1] - on_sample @ means}
    return kept, over_views(decisions, options)


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    folded = weights["weights"].astype(np.float32)
    for maps in map_blocks(examples, options):
        yield Decisions(over_views(unit(_roots(maps.reshape(len(maps), -1))) @ folded.T + weights["bias"], options))
