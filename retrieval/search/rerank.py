"""Further evidence for the best candidates, from their neighbours: at query time, so that stored vectors stay put."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit

SHORTLIST = 20
NEIGHBOURS = 2
# Below this, even a picture's nearest neighbours are strangers to it.
_FAINT = 0.25
_MUTUAL_SHARE = 0.4
_STRENGTH = 0.9


def _surroundings(vector: Array, others: Array) -> tuple[Array, float]:
    """The vector blended with its nearest neighbour, and with its nearest two; and how close those two are."""
    closeness = others @ vector
    nearest = np.argsort(-closeness)[:NEIGHBOURS]
    pulls = np.zeros((NEIGHBOURS, len(vector)), np.float32)
    pulls[: len(nearest)] = closeness[nearest, None].clip(0) * others[nearest]
    return unit(vector + pulls.cumsum(axis=0)), max(closeness[nearest].sum() / NEIGHBOURS, _FAINT)


def reranked(query: Array, candidates: Array, around: Sequence[Array], is_query: Array) -> Array:
    """The candidates' scores. `around` holds each one followed by its neighbours; an outside query counts as one more.

    A match gains if it shares the query's neighbours, and if the query is as close to it as its own nearest are.
    """
    scores, outsider = candidates @ query, query[None][: 0 if is_query.any() else 1]
    blends, crowding = zip(
        *(_surroundings(one, np.vstack([near[1:], outsider])) for one, near in zip(candidates, around))
    )
    shared = (np.array(blends) * _surroundings(query, candidates[~is_query])[0]).sum(axis=2).mean(axis=1)
    return raised(scores, (1 - _MUTUAL_SHARE) * shared + _MUTUAL_SHARE * np.minimum(scores / crowding, 1))


def raised(scores: Array, evidence: Array) -> Array:
    """Evidence only ever adds, so the shortlist stays ahead of the rest, and a copy stays at 1."""
    return scores + (1 - scores) * _STRENGTH * evidence.clip(0, 1)
