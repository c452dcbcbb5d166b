"""Compares stored pictures with each other: as vectors, and pair by pair."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from indexer.arrays import Array, batched
from indexer.parallel import parallel_map
from indexer.progress import progress_bar
from indexer.store.features import scan
from indexer.store.neighbours import exact_neighbours
from indexer.store.store import Store
from retrieval.verification.appearance import Appearance
from retrieval.verification.pairs import stored_appearances

T = TypeVar("T")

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


def judge_pairs(
    store: Store, pairs: Sequence[tuple[int, int]], judge: Callable[[Appearance, Appearance], T], title: str
) -> dict[tuple[int, int], T]:
    """What `judge` says of each pair, on all cores. Pairs with a picture that is gone are left out."""
    if not pairs:
        return {}
    features = store.features()

    def judge_some(some: Sequence[tuple[int, int]]) -> dict[tuple[int, int], T]:
        with store.reading() as connection:
            found = stored_appearances(store, features, connection, sorted({one for pair in some for one in pair}))
        present = [(first, second) for first, second in some if first in found and second in found]
        return {(first, second): judge(found[first], found[second]) for first, second in present}

    if len(pairs) <= _PAIRS_A_TASK:
        return judge_some(pairs)
    judgements = {}
    with progress_bar(title, len(pairs)) as advance:
        for judged in parallel_map(judge_some, batched(pairs, _PAIRS_A_TASK)):
            judgements.update(judged)
            advance(len(judged))
    return judgements
