"""The everyday method: a linear SVM on stored, unprojected descriptors."""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array
from indexer.features.feature import Space
from indexer.features.feature_set import FeatureSet
from indexer.parallel import parallel_map
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.options import TrainingOptions, classifier_feature
from retrieval.classify.whitening import SAMPLE_SIZE, fit_whitening

# Pooled attributes are left as the paper has them.
_WHITENED_SPACES = ("joined", "resfeats")


def space_for(features: FeatureSet, options: TrainingOptions) -> Space:
    return features.space(classifier_feature(features.recipe, options))


def _unchanged(rows: Array) -> Array:
    return rows


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    from retrieval.classify.methods.coordinate_descent import CompactRows
    from retrieval.classify.methods.svm import MAX_NEWTON_PICTURES, fit_linear

    space = space_for(examples.features, options)
    sample = np.vstack(list(examples.sample(SAMPLE_SIZE).vectors(space)))
    whiten = fit_whitening(sample) if space.name in _WHITENED_SPACES else _unchanged
    blocks = parallel_map(lambda blobs: whiten(space.vectors(*blobs)), examples.blobs(space.features, space.block))
    is_large = len(examples) > MAX_NEWTON_PICTURES
    features = CompactRows.of(blocks, len(examples), sample.shape[1]) if is_large else np.vstack(list(blocks))
    weights, decisions = fit_linear(features, signs, options.cost, options.seed)
    slopes = whiten(weights[0, :, :-1])
    biases = weights[0, :, -1:]
    return {"weights": np.hstack([slopes, biases])}, decisions


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    for block in examples.vectors(space_for(examples.features, options)):
        yield Decisions(apply_linear(block, weights["weights"]))


def apply_linear(features: Array, weights: Array) -> Array:
    """`weights` is [classes, features + 1], ending in the bias."""
    return features @ weights[:, :-1].T + weights[:, -1]
