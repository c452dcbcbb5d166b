"""Shrinks the few directions in which the training pictures vary most, so that an SVM also heeds the others."""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, principal_weights, spread

_AXES, _SAMPLE_SIZE = 256, 1024


class Whitening(NamedTuple):
    axes: Array
    changes: Array
    scale: float

    def __call__(self, rows: Array) -> Array:
        """The map is symmetric, so it also turns weights on whitened features into weights on plain ones."""
        return (rows + (rows @ self.axes * self.changes) @ self.axes.T) * self.scale


def fit_whitening(features: Array) -> Whitening:
    sample = features[spread(len(features), _SAMPLE_SIZE)]
    weights, energies = principal_weights(sample @ sample.T, _AXES)
    # With few pictures the floor is high, since the main directions are then the classes themselves.
    floor = 0.5 * np.square(sample).sum() / min(max(len(sample) // 4, 1), 512)
    unscaled = Whitening(sample.T @ weights, ((1 + energies / floor) ** -0.5 - 1).astype(np.float32), 1.0)
    return unscaled._replace(scale=float(np.square(unscaled(sample)).sum(axis=1).mean() + 1e-12) ** -0.5)
