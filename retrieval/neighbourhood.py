"""Stored pictures as vectors, and their nearest neighbours among other stored pictures."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from indexer.arrays import Array, batched
from indexer.parallel import parallel_map
from indexer.progress import progress_bar
from indexer.store.features import scan
from indexer.store.neighbours import exact_neighbours
from indexer.store.store import Store
from retrieval.verification.pairs import verify_pairs
from retrieval.verification.verdicts import Verdict

_QUERIES_AT_ONCE = 1024
_PAIRS_A_TASK = 64


def descriptor_blocks(store: Store, ids: Sequence[int]) -> Iterator[Array]:
    """Unprojected unit vectors, in the order of `ids`. Every picture must have them."""
    space = store.features().richest_space
    with store.reading() as connection:
        for _, blobs in scan(connection, space.features, space.block, ids):
            yield space.vectors(*blobs)


def descriptors_of(store: Store, ids: Sequence[int]) -> Array:
    return np.vstack(list(descriptor_blocks(store, ids)))


def similar_pairs(
    store: Store, queries: Sequence[int], targets: Sequence[int] | None, min_similarities: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """Each query with its nearest other pictures among `targets`, or among all.

    `min_similarities` has a cut for the nearest, one for the second, and so on. The index proposes, and the cut is
    made on unprojected descriptors, so it does not drift as the collection grows.
    """
    index = store.indexes.open(store.features().richest_space)
    # One more, since a picture may find itself.
    count = len(min_similarities) + 1
    if targets is not None:
        target_rows = np.flatnonzero(np.isin(index.ids, targets))
        target_vectors = index.vectors(target_rows)
        if not len(target_rows):
            return
    for block in batched(np.flatnonzero(np.isin(index.ids, queries)), _QUERIES_AT_ONCE):
        vectors = index.vectors(np.array(block))
        if targets is None:
            rows = index.nearest(vectors, count)[1]
        else:
            rows = target_rows[exact_neighbours(vectors, target_vectors, count)[1]]
        cuts = {}
        for query, neighbours in zip(block, rows):
            others = neighbours[(neighbours != query) & (neighbours >= 0)]
            for other, cut in zip(index.ids[others].tolist(), min_similarities):
                cuts[int(index.ids[query]), other] = cut
        yield from _close_pairs(store, cuts)


def _close_pairs(store: Store, cuts: Mapping[tuple[int, int], float]) -> Iterator[tuple[int, int]]:
    """The index may still hold removed pictures, which drop out here."""
    space = store.features().richest_space
    vectors: dict[int, Array] = {}
    with store.reading() as connection:
        for ids, blobs in scan(connection, space.features, space.block, {one for pair in cuts for one in pair}):
            vectors.update(zip(ids.tolist(), space.vectors(*blobs)))
    for (first, second), cut in cuts.items():
        if first in vectors and second in vectors and vectors[first] @ vectors[second] >= cut:
            yield first, second


def verified(store: Store, pairs: Sequence[tuple[int, int]], title: str | None = None) -> list[Verdict]:
    """A verdict for each pair, on all cores. With a title, it shows its progress."""
    if len(pairs) <= _PAIRS_A_TASK:
        return list(verify_pairs(store, pairs)) if pairs else []
    verdicts: list[Verdict] = []
    with progress_bar(title or "", len(pairs) if title else 0) as advance:
        for found in parallel_map(lambda task: list(verify_pairs(store, task)), batched(pairs, _PAIRS_A_TASK)):
            verdicts += found
            advance(len(found))
    return verdicts
