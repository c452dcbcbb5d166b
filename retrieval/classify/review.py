"""The stored labels of a classifier that deserve a second look."""

import numpy as np

from indexer.locations import first_reachable
from indexer.store import catalog, classifiers
from indexer.store.store import Store
from retrieval.classify import storage
from retrieval.classify.examples import StoredExamples
from retrieval.classify.label_import import class_sizes
from retrieval.classify.labels import signs_of
from retrieval.classify.results import SuspectedLabel
from retrieval.classify.suspects import suspect_labels


def suspected_labels(store: Store, name: str) -> list[SuspectedLabel]:
    name = storage.existing_name(store, name)
    with store.reading() as view:
        multi_label = storage.read_description(view, name).info.multi_label
        stored = classifiers.read_labels(view, name)
        ids_by_digest = classifiers.present_ids(view, stored)
        labels = [stored[digest] for digest in ids_by_digest]
        classes = sorted(class_sizes(labels))
        if len(classes) < 2:
            return []
        ids = list(ids_by_digest.values())
        paths = catalog.paths_of(view, ids)
        examples = StoredExamples(store, ids, view=view)
        blocks = examples.vectors(examples.features.richest_space)
        features = np.vstack([block.astype(np.float16) for block in blocks])
    found = []
    for suspect in suspect_labels(features, signs_of(labels, classes), multi_label or None):
        picture = ids[suspect.row]
        path = first_reachable(paths[picture]) or paths[picture][0]
        label = None if suspect.label is None else classes[suspect.label]
        likelier = None if suspect.likelier is None else classes[suspect.likelier]
        found.append(SuspectedLabel(picture, path, label, likelier, round(suspect.score, 4)))
    return found
