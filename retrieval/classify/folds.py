"""Cross-validation, expressed as further columns of signs."""

import numpy as np

from indexer.arrays import Array


def assign_folds(signs: Array, count: int, seed: int) -> Array:
    """A fold for each picture, spreading every class, and above all the rare ones, evenly."""
    sizes = (signs > 0).sum(axis=0)
    rarest = np.where(signs > 0, sizes, len(signs) + 1).argmin(axis=1)
    order = np.lexsort((np.random.default_rng(seed).random(len(signs)), rarest))
    folds = np.empty(len(signs), np.int64)
    folds[order] = np.arange(len(signs)) % count
    return folds


def with_folds(signs: Array, folds: Array) -> Array:
    """[pictures, 1 + folds, classes]: all signs, then the same with each fold left out."""
    return np.stack([signs, *(signs * (folds != fold)[:, None] for fold in range(folds.max() + 1))], axis=1)


def held_out(decisions: Array, folds: Array) -> Array:
    """Each picture's decisions from the run that did not see it."""
    return decisions[np.arange(len(folds)), 1 + folds]
