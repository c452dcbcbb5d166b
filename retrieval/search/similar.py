"""Ranks by whole images: nearest vectors, with the first few looked at more closely."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.feature import Space
from indexer.features.fingerprint import Fingerprint
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.vector_index import VectorIndex
from retrieval.describer import DescribedImage
from retrieval.search import overlay, rerank
from retrieval.search.scores import Scores

_DISLIKE = 0.6
# A filter that leaves more pictures than this is tried on the clusters first.
_WIDE_FILTER = 30_000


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


def _copy_evidence(connection: Transaction, subject: DescribedImage, ids: list[int]) -> Array:
    _, (fingerprints,) = next(stored.scan(connection, [Fingerprint()], len(ids), ids))
    rows = catalog.picture_rows(connection, ids)
    aspects = np.array([rows[picture].width / rows[picture].height for picture in ids])
    return overlay.copy_evidence(subject[Fingerprint()], subject.width / subject.height, fingerprints, aspects)


class SimilarRanking:
    """A picture's score depends on the query and the collection, never on a filter or the length of the list."""

    def __init__(
        self, connection: Transaction, index: VectorIndex, space: Space, query: Array, only: DescribedImage | None
    ) -> None:
        """`only` is the query's one image, if it has just one."""
        self._index, self._query = index, query
        (self._shortlist,) = living_neighbours(connection, index, query[None], rerank.SHORTLIST)
        vectors = index.vectors(self._shortlist)
        self._shortlist_scores = vectors @ query
        if only and space.whitened and len(vectors):
            around = living_neighbours(connection, index, vectors, 1 + rerank.NEIGHBOURS)
            is_query = index.ids[self._shortlist] == only.picture
            self._shortlist_scores = rerank.reranked(query, vectors, list(map(index.vectors, around)), is_query)
            if space.name in ("joined", "resfeats"):
                evidence = _copy_evidence(connection, only, index.ids[self._shortlist].tolist())
                self._shortlist_scores = rerank.raised(self._shortlist_scores, evidence)

    def best(self, count: int, allowed: Array | None) -> Scores:
        index, rows = self._index, None
        if allowed is None or (index.clustered and len(allowed) > _WIDE_FILTER):
            asked = count if allowed is None else 2 * count * len(index) // len(allowed)
            found = index.nearest(self._query[None], asked)[1][0]
            found = found[(found >= 0) & (allowed is None or np.isin(index.ids[found], allowed))]
            rows = found if len(found) >= count else None
        if rows is None:
            rows = np.arange(len(index)) if allowed is None else np.flatnonzero(np.isin(index.ids, allowed))
        rows = rows[np.isin(rows, self._shortlist, invert=True, kind="table")]
        values = np.concatenate([self._shortlist_scores, index.scores(self._query, rows)])
        return Scores(index.ids[np.concatenate([self._shortlist, rows])], values).among(allowed).best(count)
