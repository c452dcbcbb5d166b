"""Further evidence for the best candidates: their neighbours, and their patches."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.codec import as_rows, unpack_cells
from indexer.features.zoo import PATCH_GRID

SHORTLIST = 20
BLENDED = 2
_PATCH_SHARE = 0.6
_STRENGTH = 0.9


def _blend(vector: Array, others: Array) -> Array:
    closeness = others @ vector
    nearest = np.argsort(-closeness)[:BLENDED]
    return unit(vector + closeness[nearest].clip(0) @ others[nearest])


def blended_similarity(query: Array, candidates: Array, around: Sequence[Array], is_query: Array) -> Array:
    """Similarity once each side is blended with its nearest neighbours. It is done now so that stored vectors stay put.

    `around` holds each candidate followed by its neighbours. A query from outside counts as one more picture.
    """
    outsider = query[None][: 0 if is_query.any() else 1]
    blended = [_blend(vector, np.vstack([near[1:], outsider])) for vector, near in zip(candidates, around)]
    return np.array(blended) @ _blend(query, candidates[~is_query])


def patch_similarity(query: bytes, candidates: Sequence[bytes]) -> Array:
    """How well each patch finds a partner in the other picture, both ways. Cubing leaves only close matches."""
    mean, differences = unpack_cells(as_rows([query, *candidates]), PATCH_GRID**2)
    cells = unit(differences + mean[:, None])
    matches = cells[1:] @ cells[0].T
    return sum((matches.max(axis=side).clip(0) ** 3).mean(axis=1) for side in (1, 2)) / 2


def with_patches(evidence: Array, query: bytes, candidates: Sequence[bytes]) -> Array:
    return (1 - _PATCH_SHARE) * evidence + _PATCH_SHARE * patch_similarity(query, candidates)


def raised(scores: Array, evidence: Array) -> Array:
    """Evidence only ever adds, so the shortlist stays ahead of the rest, and a copy stays at 1."""
    return scores + (1 - scores) * _STRENGTH * evidence.clip(0, 1)
