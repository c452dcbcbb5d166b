"""Shrinks the few directions in which the training pictures vary most, so that an SVM also heeds the others."""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, principal_weights, spread

SAMPLE_SIZE = 1024
_AXES = 256


class Whitening(NamedTuple):
    axes: Array
    # Along each axis, a row is multiplied by 1 + change.
    changes: Array
    scale: float

    def __call__(self, rows: Array) -> Array:
        """The map is symmetric, so it also turns weights on whitened features into weights on plain ones."""
        return (rows + (rows @ self.axes * self.changes) @ self.axes.T) * self.scale


def fit_whitening(features: Array) -> Whitening:
    sample = features[spread(len(features), SAMPLE_SIZE)]
    weights, energies = principal_weights(sample @ sample.T, _AXES)
    # With few pictures the floor is high, since the main directions are then the classes themselves.
    floor = 0.5 * np.square(sample).sum() / min(max(len(sample) // 4, 1), 512)
    axes = sample.T @ weights
    changes = ((1 + energies / floor) ** -0.5 - 1).astype(np.float32)
    unscaled = Whitening(axes, changes, 1.0)(sample)
    mean_squared_length = float(np.square(unscaled).sum(axis=1).mean())
    return Whitening(axes, changes, (mean_squared_length + 1e-12) ** -0.5)
