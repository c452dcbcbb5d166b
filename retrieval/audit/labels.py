"""Labels that the rest of the data set contradicts."""

import os
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from indexer.arrays import Array, spread
from indexer.errors import LookalikeError
from indexer.store.store import Store
from retrieval.audit.results import Finding
from retrieval.classify.labels import signs_of
from retrieval.classify.metrics import is_multi_label
from retrieval.classify.suspects import suspect_labels
from retrieval.neighbourhood import descriptor_blocks

# Signs by label, for each path or picture id.
Labels = Mapping[str | int, Mapping[str, int]]

_MAX_EXAMPLES = 200
_MAX_SHARE_OF_MISTAKES = 0.1


def find_wrong_labels(store: Store, files: Mapping[str, int], labels: Labels) -> list[Finding]:
    """A picture with several files counts once, with the labels of all of them."""
    own_labels = _labels_by_file(files, labels)
    if not own_labels:
        raise LookalikeError("none of the labelled images lies in the audited folders")
    paths = defaultdict(list)
    merged: dict[int, dict[str, int]] = defaultdict(dict)
    for path, signs_by_label in own_labels.items():
        paths[files[path]].append(path)
        merged[files[path]].update(signs_by_label)
    ids = list(merged)
    classes = sorted({label for signs in merged.values() for label in signs})
    if len(classes) < 2:
        return []
    signs = signs_of(list(merged.values()), classes)
    features = np.vstack([block.astype(np.float16) for block in descriptor_blocks(store, ids)])
    # A few photos that were copied into two class folders are mistakes, and no sign of several labels a photo.
    is_often_in_several = ((signs > 0).sum(axis=1) > 1).mean() > _MAX_SHARE_OF_MISTAKES
    multi_label = bool(is_often_in_several) or is_multi_label(signs_of(list(own_labels.values()), classes))
    findings = []
    for suspect in suspect_labels(features, signs, multi_label):
        picture = ids[suspect.row]
        label = None if suspect.label is None else classes[suspect.label]
        likelier = None
        example = None
        if suspect.likelier is not None:
            likelier = classes[suspect.likelier]
            example = paths[ids[_nearest_example(features, suspect.row, signs[:, suspect.likelier] > 0)]][0]
        for path in paths[picture]:
            if label is None or label in own_labels[path]:
                findings.append(Finding(path, "label", suspect.score, picture, example, label, likelier))
    return findings


def _labels_by_file(files: Mapping[str, int], labels: Labels) -> dict[str, dict[str, int]]:
    """A label may name an id, or a link to a file that the collection knows by another path."""
    found: dict[str, dict[str, int]] = {}
    elsewhere: dict[str, dict[str, int]] = defaultdict(dict)
    for key, signs in labels.items():
        if isinstance(key, str) and key not in files:
            elsewhere[os.path.realpath(key)].update(signs)
    for path, picture in files.items():
        by_link = elsewhere.get(os.path.realpath(path), {}) if elsewhere else {}
        signs = {**labels.get(path, {}), **labels.get(picture, {}), **by_link}
        if signs:
            found[path] = signs
    return found


def _nearest_example(features: Array, row: int, is_example: Array) -> int:
    examples = np.flatnonzero(is_example)
    examples = examples[spread(len(examples), _MAX_EXAMPLES)]
    return int(examples[np.argmax(features[examples].astype(np.float32) @ features[row].astype(np.float32))])
