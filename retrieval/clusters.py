"""Groups pictures by what they show: Ward's linkage on the principal components of their descriptors."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from indexer.arrays import Array, principal_weights, spread, unit
from indexer.errors import LookalikeError
from indexer.features.attributes import Attributes
from indexer.store.features import scan
from indexer.store.store import Store
from retrieval.audit.results import Cluster
from retrieval.neighbourhood import descriptor_blocks, descriptors_of
from retrieval.scope import Scope
from retrieval.search.criteria.concept import vocabulary

MAX_CLUSTERS = 2000
# The linkage needs all distances. Of more pictures it takes a sample, and the others join the nearest cluster.
_MAX_LINKED = 6000
_MAX_FITTED = 2000
_MAX_COMPONENTS = 256
_MIN_COMPONENTS = 4
_COMPONENTS_A_CLUSTER = 1.25
_COMPONENTS_FOR_COUNTING = 128
_BLOCK_ROWS = 4096
_COUNTS_TRIED = 24
_MIN_NAME_STRENGTH = 0.8


def find_clusters(store: Store, scope: Scope, count: int | None) -> list[Cluster]:
    """The largest first. Without `count`, the number that separates them best."""
    paths = defaultdict(list)
    for path, picture in scope.described_files(store).items():
        paths[picture].append(path)
    ids = np.array(list(paths))
    if count is not None and count > len(ids):
        raise LookalikeError(f"{len(ids)} pictures cannot make {count} clusters")
    components = _principal_components(store, ids)
    count = count or best_count(unit(components[:, :_COMPONENTS_FOR_COUNTING]))
    groups = [ids[rows].tolist() for rows in cluster_rows(_half_whitened(components, count), count)]
    names = _names(store, groups)
    clusters = [
        Cluster([path for picture in group for path in paths[picture]], name) for group, name in zip(groups, names)
    ]
    return sorted(clusters, key=lambda cluster: -len(cluster.paths))


def _principal_components(store: Store, ids: Array) -> Array:
    sample = descriptors_of(store, ids[spread(len(ids), _MAX_FITTED)].tolist())
    mean = sample.mean(axis=0)
    centred = sample - mean
    weights, _ = principal_weights(centred @ centred.T, _MAX_COMPONENTS)
    axes = centred.T @ weights
    return np.vstack([(block - mean) @ axes for block in descriptor_blocks(store, ids.tolist())])


def _half_whitened(components: Array, count: int) -> Array:
    """Each cluster needs about one component. Whitening more would raise only noise."""
    kept = components[:, : max(_MIN_COMPONENTS, round(_COMPONENTS_A_CLUSTER * count))]
    return unit(kept / np.sqrt(kept.std(axis=0) + 1e-9))


def _distances_and_tree(vectors: Array) -> tuple[Array, Array]:
    distances = np.sqrt(np.maximum(2 - 2 * vectors @ vectors.T, 0))
    np.fill_diagonal(distances, 0)
    return distances, linkage(squareform(distances, checks=False), "ward")


def cluster_rows(vectors: Array, count: int) -> list[Array]:
    """The rows of each cluster, the most typical first. `vectors` have unit length."""
    if len(vectors) == 1:
        return [np.array([0])]
    linked = spread(len(vectors), _MAX_LINKED)
    sample = vectors[linked]
    _, tree = _distances_and_tree(sample)
    sample_labels = _cut(tree, count)
    centres = unit(np.stack([sample[sample_labels == label].mean(axis=0) for label in range(count)]))
    blocks = np.array_split(vectors, len(vectors) // _BLOCK_ROWS + 1)
    labels = np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
    labels[linked] = sample_labels
    typicality = np.einsum("ij,ij->i", vectors, centres[labels])
    order = np.lexsort((-typicality, labels))
    return np.split(order, np.bincount(labels).cumsum()[:-1])


def _cut(tree: Array, count: int) -> Array:
    """Labels from 0, with the last merges undone. SciPy's own cuts are quadratic, or give too few clusters on ties."""
    leaves = len(tree) + 1
    roots = np.arange(2 * leaves - 1)
    for merge in reversed(range(leaves - count)):
        roots[tree[merge, :2].astype(int)] = roots[leaves + merge]
    return np.unique(roots[:leaves], return_inverse=True)[1]


def best_count(vectors: Array) -> int:
    """The number of clusters with the highest silhouette: a coarse search, and then a fine one."""
    if len(vectors) < 4:
        return 1
    distances, tree = _distances_and_tree(vectors[spread(len(vectors), _MAX_LINKED)])

    def best_of(counts: Array, tolerance: float) -> int:
        tried = np.unique(counts.round().astype(int)).tolist()
        scores = [_silhouette(distances, _cut(tree, count)) for count in tried]
        good_enough = max(scores) - tolerance * abs(max(scores))
        return next(count for count, score in zip(tried, scores) if score >= good_enough)

    most = min(max(2, len(distances) // 3), MAX_CLUSTERS)
    # The silhouette often levels off, and then fewer clusters are the more useful.
    rough = best_of(np.geomspace(2, most, _COUNTS_TRIED), tolerance=0.1)
    return best_of((rough * np.geomspace(0.8, 1.25, 9)).clip(2, most), tolerance=0)


def _silhouette(distances: Array, labels: Array) -> float:
    """The mean over all pictures of how much nearer their own cluster is than the next, from -1 to 1."""
    sizes = np.bincount(labels)
    sums = np.stack([distances[labels == label].sum(axis=0) for label in range(len(sizes))], axis=1)
    rows = np.arange(len(labels))
    within = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    sums[rows, labels] = np.inf
    between = (sums / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())


def _names(store: Store, groups: Sequence[list[int]]) -> list[str | None]:
    """A name that fits several clusters does not tell them apart, so only the one that shows it best gets it."""
    attributes = store.features()[Attributes]
    strengths = np.zeros((len(groups), len(vocabulary()["names"])))
    with store.reading() as connection:
        for row, group in enumerate(groups):
            for _, (blobs,) in scan(connection, [attributes], 2048, group):
                strengths[row] += attributes.decode(blobs).sum(axis=0) / len(group)
    names = []
    for row, best in enumerate(strengths.argmax(axis=1)):
        is_clear = strengths[row, best] >= _MIN_NAME_STRENGTH and strengths[:, best].argmax() == row
        names.append(vocabulary()["names"][best] if is_clear else None)
    return names
