"""Whitening for log attributes. Related ImageNet classes rise and fall together, and would drown the others."""

from functools import cache
from pathlib import Path

import numpy as np

from indexer.arrays import Array
from indexer.digests import short_digest
from indexer.models.learned import learned_digest
from indexer.runtime.model_cache import load_cached, resnet_head

# Added to every variance, as a share of their mean, so that the faintest directions are not blown up.
_VARIANCE_FLOOR = 0.3


def whitening_key() -> str:
    return short_digest(_VARIANCE_FLOOR, learned_digest("res5c.axes"))


@cache
def whitened_head() -> tuple[Array, Array, Array]:
    """Like `resnet_head`, but it gives centred and whitened logits.

    The covariance of the classes is taken from the classifier's own weights, so no photo is needed to learn it.
    """
    weights, on_axes, bias = resnet_head()

    def make(target: Path) -> None:
        variances, directions = np.linalg.eigh(weights.T @ weights)
        scales = (variances + _VARIANCE_FLOOR * variances.mean()) ** -0.5
        head = np.vstack([weights, on_axes, bias])
        head -= head.mean(axis=1, keepdims=True)
        np.save(target, head @ (directions * scales) @ directions.T)

    head = load_cached(f"resnet50-whitened-head-{whitening_key()}.npy", make, np.load)
    return head[: len(weights)], head[len(weights) : -1], head[-1]
