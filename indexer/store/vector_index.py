"""Searches one state of a derived index: exactly while it is small, then through clusters with exact re-scoring."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from indexer.arrays import Array
from indexer.store import neighbours
from indexer.store.index_files import IDS, Manifest, mapped_vectors, projection_in
from indexer.store.projection import Projection

# Longer lists are searched exactly.
_MAX_APPROXIMATE_COUNT = 1000
_MAX_CACHED_BYTES = 80 << 20


class VectorIndex:
    """It may still hold removed and absent pictures: callers drop the ids that have no file."""

    def __init__(
        self, ids: Array, halves: Array, projection: Projection | None, clusters: Any = None, clustered: int = 0
    ) -> None:
        """`halves` are the vectors in float16. The first `clustered` of them are in the FAISS index `clusters`."""
        self.ids = ids
        self.width = halves.shape[1]
        self.clustered = clustered
        self._halves = halves
        self._projection = projection
        self._clusters = clusters

    @classmethod
    def mapped(cls, folder: Path, manifest: Manifest) -> "VectorIndex":
        ids = np.memmap(folder / IDS, "<i8", "r", shape=manifest.rows).view(np.ndarray)
        clusters = neighbours.map_clusters(folder / manifest.clusters_file) if manifest.clustered else None
        return cls(ids, mapped_vectors(folder, manifest), projection_in(folder, manifest), clusters, manifest.clustered)

    def extended(self, blocks: Sequence[tuple[Array, Array]]) -> "VectorIndex":
        """A copy in memory, with further blocks of ids and vectors."""
        if not blocks:
            return self
        ids = np.concatenate([self.ids, *(ids for ids, _ in blocks)])
        halves = np.concatenate([self._halves, *(halves for _, halves in blocks)])
        return VectorIndex(ids, halves, self._projection, self._clusters, self.clustered)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def codes(self) -> Array:
        """uint8 [rows, width], mapped. Only the index of a coded space has them, and it has no vectors."""
        assert self._halves.dtype == np.uint8
        return self._halves

    def rows_of(self, ids: Array) -> Array:
        """In the order of the index. Pictures that it lacks are left out."""
        return np.flatnonzero(np.isin(self.ids, ids))

    def project(self, vectors: Array) -> Array:
        return np.ascontiguousarray(self._projection(vectors) if self._projection else vectors, np.float32)

    def vectors(self, rows: Array | slice) -> Array:
        return neighbours.widened(self._halves[rows])

    def _blocks(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(rows), neighbours.BLOCK):
            yield (block := rows[start : start + neighbours.BLOCK]), self.vectors(block)

    def scores(self, query: Array, rows: Array | None = None) -> Array:
        """Exact, for the given rows or all. `query` is one vector, or one in each column."""
        blocks = self._blocks(np.arange(len(self)) if rows is None else rows)
        return np.concatenate(
            [np.empty((0, *query.shape[1:]), np.float32), *(vectors @ query for _, vectors in blocks)]
        )

    @cached_property
    def _recent(self) -> list[tuple[Array, Array]]:
        """The rows outside the clusters, ready to search."""
        start = self.clustered
        return [(np.arange(start, len(self)), self.vectors(slice(start, None)))] if start < len(self) else []

    def nearest(self, queries: Array, count: int, exact: bool = False) -> tuple[Array, Array]:
        """Scores and rows, [queries, count], best first. Row -1 pads a list that the clusters could not fill."""
        exact = exact or count > _MAX_APPROXIMATE_COUNT or neighbours.prefers_gpu(len(queries), count)
        found = []
        if self._clusters and not exact:
            rows = neighbours.approximate_neighbours(queries, self._clusters, 2 * count + 20)
            vectors = self.vectors(rows.ravel()).reshape(*rows.shape, -1)
            found.append((np.where(rows < 0, -np.inf, (vectors @ queries[:, :, None])[..., 0]), rows))
        start = self.clustered if found else 0
        is_cached = start == self.clustered and 2 * self._halves[start:].nbytes <= _MAX_CACHED_BYTES
        for rows, vectors in self._recent if is_cached else self._blocks(np.arange(start, len(self))):
            scores, positions = neighbours.exact_neighbours(queries, vectors, count)
            found.append((scores, rows[positions]))
        scores, rows = (np.hstack(pieces) for pieces in zip(*found))
        order = np.lexsort((rows, -scores))[:, :count]
        return np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1)
