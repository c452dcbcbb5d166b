"""Pictures that are unlike the rest of their data set."""

from collections.abc import Iterable, Mapping

import numpy as np

from indexer.arrays import Array, spread
from indexer.store.store import Store
from retrieval.audit.results import Finding
from retrieval.neighbourhood import descriptor_blocks, descriptors_of

# So many neighbours that a few strays of one kind cannot vouch for each other.
_NEIGHBOURS = 50
# Of more pictures, a sample stands for the data set, so the cost grows in line with it.
_MAX_REFERENCES = 5000
_MIN_PICTURES = 8
# In robust standard deviations below the median picture.
_MIN_DEVIATION = 2.5
_MAD_TO_DEVIATION = 1.4826
_MIN_SPREAD = 0.02


def find_outliers(store: Store, files: Mapping[str, int]) -> list[Finding]:
    first_path = {picture: path for path, picture in reversed(list(files.items()))}
    ids = sorted(first_path)
    if len(ids) < _MIN_PICTURES:
        return []
    sampled = spread(len(ids), _MAX_REFERENCES)
    references = descriptors_of(store, [ids[row] for row in sampled])
    closeness, nearest = _closeness(descriptor_blocks(store, ids), references, sampled)
    median = np.median(closeness)
    deviation = max(_MAD_TO_DEVIATION * np.median(np.abs(closeness - median)), _MIN_SPREAD)
    deviations = (median - closeness) / deviation
    rows = {ids[row]: row for row in np.flatnonzero(deviations > _MIN_DEVIATION)}
    findings = []
    for path, picture in files.items():
        if picture in rows:
            row = rows[picture]
            # One half at the cut, and towards one beyond it.
            score = float(deviations[row] / (deviations[row] + _MIN_DEVIATION))
            findings.append(Finding(path, "outlier", score, picture, other=first_path[ids[nearest[row]]]))
    return findings


def _closeness(blocks: Iterable[Array], references: Array, reference_rows: Array) -> tuple[Array, Array]:
    """Each picture's mean similarity to its nearest references, and the row of the nearest."""
    count = min(_NEIGHBOURS, len(references) // 4)
    means = []
    nearest = []
    start = 0
    for block in blocks:
        similarities = block @ references.T
        own_rows = np.arange(start, start + len(block))
        similarities[own_rows[:, None] == reference_rows] = -1
        means.append(np.partition(similarities, -count, axis=1)[:, -count:].mean(axis=1))
        nearest.append(reference_rows[similarities.argmax(axis=1)])
        start += len(block)
    return np.concatenate(means), np.concatenate(nearest)
