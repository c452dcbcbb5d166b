"""Re-ranking by shared neighbours. It runs at query time, so that stored vectors stay put."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit

SHORTLIST = 20
NEIGHBOURS = 2
# Below this, even a picture's nearest neighbours are strangers to it.
_FAINT = 0.25
_MUTUAL_SHARE = 0.4
_STRENGTH = 0.9


def _expanded(vector: Array, others: Array) -> tuple[Array, float]:
    """Query expansion by the nearest neighbour and by the nearest two, and how close those two are."""
    closeness = others @ vector
    nearest = np.argsort(-closeness)[:NEIGHBOURS]
    pulls = np.zeros((NEIGHBOURS, len(vector)), np.float32)
    pulls[: len(nearest)] = closeness[nearest, None].clip(0) * others[nearest]
    return unit(vector + pulls.cumsum(axis=0)), max(closeness[nearest].sum() / NEIGHBOURS, _FAINT)


def reranked(query: Array, candidates: Array, around: Sequence[Array], is_query: Array) -> Array:
    """The candidates' scores. `around` holds each one followed by its neighbours; an outside query counts as one more.

    A match gains if it shares the query's neighbours, and if the query is as close to it as its own nearest are.
    """
    scores = candidates @ query
    outsiders = [] if is_query.any() else [query]
    expanded_query, _ = _expanded(query, candidates[~is_query])
    evidence = np.empty(len(candidates), np.float32)
    for position, (candidate, near) in enumerate(zip(candidates, around)):
        expanded, crowding = _expanded(candidate, np.vstack([near[1:], *outsiders]))
        shared = (expanded * expanded_query).sum(axis=1).mean()
        mutual = min(scores[position] / crowding, 1)
        evidence[position] = (1 - _MUTUAL_SHARE) * shared + _MUTUAL_SHARE * mutual
    # Evidence only ever adds, so the shortlist stays ahead of the rest, and a copy stays at 1.
    return scores + (1 - scores) * _STRENGTH * evidence.clip(0, 1)
