"""Searches one state of a derived index: exactly while it is small, then through clusters with exact re-scoring."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.arrays import Array
from indexer.store import neighbours
from indexer.store.index_files import IDS, PROJECTION, Manifest, mapped_vectors
from indexer.store.projection import unpack_projection

# Longer lists are searched exactly.
_MAX_APPROXIMATE_COUNT = 1000
_MAX_CACHED_BYTES = 80 << 20


class VectorIndex:
    """It may still hold removed pictures: callers drop ids that the database no longer knows."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self.ids = np.memmap(folder / IDS, "<i8", "r", shape=manifest.rows).view(np.ndarray)
        self._halves = mapped_vectors(folder, manifest)
        self._projection = (
            unpack_projection((folder / PROJECTION).read_bytes()) if PROJECTION in manifest.files else None
        )
        self._clusters = neighbours.map_clusters(folder / manifest.clusters_file) if manifest.clustered else None

    def __len__(self) -> int:
        return len(self.ids)

    def project(self, vectors: Array) -> Array:
        return np.ascontiguousarray(self._projection(vectors) if self._projection else vectors, np.float32)

    def vectors(self, rows: Array | slice) -> Array:
        return neighbours.widened(self._halves[rows])

    def _blocks(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(rows), neighbours.BLOCK):
            yield (block := rows[start : start + neighbours.BLOCK]), self.vectors(block)

    def scores(self, query: Array, rows: Array | None = None) -> Array:
        """Exact, for the given rows or all."""
        blocks = self._blocks(np.arange(len(self)) if rows is None else rows)
        return np.concatenate([np.empty(0, np.float32), *(vectors @ query for _, vectors in blocks)])

    @cached_property
    def _recent(self) -> list[tuple[Array, Array]]:
        """The rows outside the clusters, ready to search."""
        start = self.manifest.clustered
        return [(np.arange(start, len(self)), self.vectors(slice(start, None)))] if start < len(self) else []

    def nearest(self, queries: Array, count: int, exact: bool = False) -> tuple[Array, Array]:
        """Scores and rows, [queries, count], best first. Row -1 pads a list that the clusters could not fill."""
        exact = exact or count > _MAX_APPROXIMATE_COUNT or neighbours.prefers_gpu(len(queries), count)
        found = []
        if self._clusters and not exact:
            rows = neighbours.approximate_neighbours(queries, self._clusters, 2 * count + 20)
            vectors = self.vectors(rows.ravel()).reshape(*rows.shape, -1)
            found.append((np.where(rows < 0, -np.inf, (vectors @ queries[:, :, None])[..., 0]), rows))
        start = self.manifest.clustered if found else 0
        is_cached = start == self.manifest.clustered and 2 * self._halves[start:].nbytes <= _MAX_CACHED_BYTES
        for rows, vectors in self._recent if is_cached else self._blocks(np.arange(start, len(self))):
            scores, positions = neighbours.exact_neighbours(queries, vectors, count)
            found.append((scores, rows[positions]))
        scores, rows = (np.hstack(pieces) for pieces in zip(*found))
        order = np.lexsort((rows, -scores))[:, :count]
        return np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1)
