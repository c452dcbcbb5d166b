"""The first stage of a search by whole images: the nearest vectors, re-ranked by their neighbours."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.feature import Space
from indexer.store import catalog
from indexer.store.database import Transaction
from indexer.store.vector_index import VectorIndex
from retrieval.describer import DescribedImage
from retrieval.search import rerank
from retrieval.search.scores import Scores

_DISLIKE = 0.6
# A filter that leaves more pictures than this is tried on the clusters first.
_WIDE_FILTER = 30_000
# The lead of the nearest picture over the sixth nearest, from where it begins to count to where it is decisive.
_RUNNER_UP = 5
_LEAD = (0.15, 0.22)


def query_vector(
    index: VectorIndex, space: Space, liked: Sequence[DescribedImage], disliked: Sequence[DescribedImage] = ()
) -> Array:
    def mean_of(subjects: Sequence[DescribedImage]) -> Array:
        vectors = space.vectors(*([subject[feature] for subject in subjects] for feature in space.features))
        return unit(index.project(vectors).mean(axis=0))

    return unit(mean_of(liked) - _DISLIKE * mean_of(disliked)) if disliked else mean_of(liked)


def living_neighbours(connection: Transaction, index: VectorIndex, queries: Array, count: int) -> list[Array]:
    """The nearest rows of each query, without pictures that have been removed since the index was built."""
    asked = count
    while True:
        rows = index.nearest(queries, asked)[1]
        ids = index.ids[rows].ravel().tolist()
        living = catalog.paths_of(connection, set(ids))
        kept = np.array([picture in living for picture in ids]).reshape(rows.shape) & (rows >= 0)
        if asked >= len(index) or kept.sum(axis=1).min() >= count:
            return [found[keep][:count] for found, keep in zip(rows, kept)]
        asked *= 4


def _trust_in(cosines: Array) -> float:
    """Where a few pictures stand out, as among holiday photos, their order is better than geometry's.

    Among cartons or streets all lie close together, and the order says little.
    """
    if not len(cosines):
        return 0.0
    lead = cosines[0] - (cosines[_RUNNER_UP] if len(cosines) > _RUNNER_UP else 0)
    return float(np.interp(lead, _LEAD, (0, 1)))


class SimilarRanking:
    """A picture's score depends on the query and the collection, never on a filter or the length of the list."""

    def __init__(
        self,
        connection: Transaction,
        index: VectorIndex,
        query: Array,
        allowed: Array | None,
        reranked_for: DescribedImage | None = None,
    ) -> None:
        """Re-ranking needs a query of just one image."""
        self._index = index
        self._query = query
        self._allowed = allowed
        (self._shortlist,) = living_neighbours(connection, index, query[None], rerank.SHORTLIST)
        vectors = index.vectors(self._shortlist)
        self._shortlist_scores = vectors @ query
        self.trust = 0.0
        if reranked_for and len(vectors):
            neighbours = living_neighbours(connection, index, vectors, 1 + rerank.NEIGHBOURS)
            around = [index.vectors(rows) for rows in neighbours]
            is_query = index.ids[self._shortlist] == reranked_for.picture
            self.trust = _trust_in(self._shortlist_scores[~is_query])
            self._shortlist_scores = rerank.reranked(query, vectors, around, is_query)

    def _candidate_rows(self, count: int) -> Array:
        """Rows among which the best allowed pictures lie."""
        index = self._index
        allowed = self._allowed
        if allowed is None or (index.clustered and len(allowed) > _WIDE_FILTER):
            asked = count if allowed is None else 2 * count * len(index) // len(allowed)
            _, (rows,) = index.nearest(self._query[None], asked)
            rows = rows[rows >= 0]
            if allowed is not None:
                rows = rows[np.isin(index.ids[rows], allowed)]
            if len(rows) >= count:
                return rows
        return np.arange(len(index)) if allowed is None else np.flatnonzero(np.isin(index.ids, allowed))

    def best(self, count: int) -> Scores:
        rows = self._candidate_rows(count)
        rows = rows[np.isin(rows, self._shortlist, invert=True, kind="table")]
        ids = self._index.ids[np.concatenate([self._shortlist, rows])]
        values = np.concatenate([self._shortlist_scores, self._index.scores(self._query, rows)])
        return Scores(ids, values).among(self._allowed).best(count)
