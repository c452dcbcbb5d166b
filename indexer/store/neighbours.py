"""The FAISS calls. Large jobs go to the GPU when faiss-gpu is installed and finds one.

FAISS is imported where it is needed: numpy finishes the smallest jobs before it has loaded.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from indexer.arrays import Array, largest, spread

_GPU_MAX_NEIGHBOURS = 2048
_QUERIES_WORTH_A_GPU = 256
_QUERIES_WORTH_THREADS = 64
_TRAINING_VECTORS_A_CLUSTER = 32
_FLAT_TRAINING_VECTORS = 2000
_PROBED_CLUSTERS = 24
_FEW_ROWS = 2000
BLOCK = 16_384


@cache
def _gpu() -> Any:
    """faiss-gpu imports without a GPU too."""
    import faiss

    return faiss.StandardGpuResources() if faiss.get_num_gpus() else None


def prefers_gpu(queries: int, count: int) -> bool:
    return queries >= _QUERIES_WORTH_A_GPU and count <= _GPU_MAX_NEIGHBOURS and _gpu() is not None


@contextmanager
def _threads_for(queries: int) -> Iterator[None]:
    """FAISS's threads keep spinning after a call and starve numpy's. A few queries are done sooner without them."""
    import faiss

    usual = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(usual if queries >= _QUERIES_WORTH_THREADS else 1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(usual)


def widened(halves: Array) -> Array:
    """float16 to float32, several times as fast as numpy does it."""
    if len(halves) <= _FEW_ROWS:
        return halves.astype(np.float32)
    import faiss

    codec = faiss.ScalarQuantizer(halves.shape[1], faiss.ScalarQuantizer.QT_fp16)
    with _threads_for(0):
        return codec.decode(np.ascontiguousarray(halves).view(np.uint8))


def exact_neighbours(queries: Array, vectors: Array, count: int) -> tuple[Array, Array]:
    """Inner products and rows, [queries, count]."""
    count = min(count, len(vectors))
    if max(len(vectors), len(queries)) <= _FEW_ROWS:
        products = queries @ vectors.T
        rows = np.array([largest(row, count) for row in products])
        return np.take_along_axis(products, rows, 1), rows
    import faiss

    if prefers_gpu(len(queries), count):
        return faiss.knn_gpu(_gpu(), queries, vectors, count, metric=faiss.METRIC_INNER_PRODUCT)
    with _threads_for(len(queries)):
        return faiss.knn(queries, vectors, count, faiss.METRIC_INNER_PRODUCT)


def approximate_neighbours(queries: Array, clusters: Any, count: int) -> Array:
    with _threads_for(len(queries)):
        return clusters.search(queries, count)[1]


def _trained(halves: Array) -> Any:
    import faiss

    count, width = halves.shape
    clusters = 2 ** round(np.log2(2 * count**0.5))
    sample = widened(halves[spread(count, _TRAINING_VECTORS_A_CLUSTER * clusters)])
    means = faiss.Kmeans(width, clusters, niter=8, spherical=True, min_points_per_centroid=1, gpu=_gpu() is not None)
    means.train(sample)
    centres = faiss.IndexFlatIP(width)
    centres.add(means.centroids)
    index = faiss.IndexIVFScalarQuantizer(
        centres, width, clusters, faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT, False
    )
    index.train(sample)
    return index


def _trained_flat(halves: Array) -> Any:
    import faiss

    index = faiss.IndexScalarQuantizer(halves.shape[1], faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT)
    index.train(widened(halves[spread(len(halves), _FLAT_TRAINING_VECTORS)]))
    return index


def write_clusters(halves: Array, earlier: Path | None, target: Path, flat: bool = False) -> None:
    """A compressed index of all rows: an inverted file, or with `flat` one list that is scanned whole.

    An earlier one of the first rows is extended, not trained again.
    """
    import faiss

    train = _trained_flat if flat else _trained
    index = faiss.read_index(str(earlier)) if earlier else train(halves)
    for start in range(index.ntotal, len(halves), BLOCK):
        index.add(widened(halves[start : start + BLOCK]))
    with target.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
        file.flush()
        os.fsync(file.fileno())


def map_clusters(path: Path) -> Any:
    import faiss

    index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
    if isinstance(index, faiss.IndexIVF):
        index.nprobe = _PROBED_CLUSTERS
    return index
