"""Array operations that several stages share."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from indexer.errors import NonFiniteError

Array = np.ndarray[Any, Any]
T = TypeVar("T")


def unit(vectors: Array) -> Array:
    """Scales along the last axis to length one. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[..., None]


def finite(values: Array) -> Array:
    """The values, checked: one stored NaN would spread through the projection to every vector."""
    if not np.isfinite(values).all():
        raise NonFiniteError("its features are not finite numbers")
    return values


def largest(scores: Array, count: int) -> Array:
    """Positions of the highest scores, best first. Ties keep their order, so a longer list extends a shorter one."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def spread(total: int, count: int) -> Array:
    """At most `count` positions, evenly spaced over `total`."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(np.int64)


def principal_weights(gram: Array, count: int) -> tuple[Array, Array]:
    """PCA through the Gram matrix of centred rows: `rows.T @ weights` are the axes, `energies` their eigenvalues."""
    energies, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(energies > max(energies[-1] * 1e-6, 1e-9))[::-1][:count]
    return vectors[:, kept] / np.sqrt(energies[kept]), energies[kept]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
