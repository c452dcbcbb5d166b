"""The everyday method: a linear SVM on stored, unprojected descriptors."""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array
from indexer.parallel import parallel_map
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.options import TrainingOptions
from retrieval.classify.whitening import fit_whitening


def _features(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    space = examples.features.space(
        options.feature or examples.features.richest_space.name, examples.recipe.temperature
    )
    return parallel_map(lambda blobs: space.vectors(*blobs), examples.blobs(space.features, space.block))


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    from retrieval.classify.methods.svm import fit_linear

    features = np.vstack(list(_features(examples, options)))
    # Pooled attributes are left as the paper has them.
    whiten = fit_whitening(features) if options.feature in (None, "joined", "resfeats") else lambda rows: rows
    weights, decisions = fit_linear(whiten(features), signs, options.cost, options.seed)
    return {"weights": np.hstack([whiten(weights[0, :, :-1]), weights[0, :, -1:]])}, decisions


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    return (Decisions(apply_linear(block, weights["weights"])) for block in _features(examples, options))


def apply_linear(features: Array, weights: Array) -> Array:
    """`weights` is [classes, features + 1], ending in the bias."""
    return features @ weights[:, :-1].T + weights[:, -1]
