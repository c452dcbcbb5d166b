"""Filters by what a classifier says: "CLASSIFIER=LABEL", or a label that only one classifier has."""

from contextlib import suppress

import numpy as np

from indexer.arrays import Array
from indexer.errors import UnwritableError
from indexer.store import labelled
from indexer.store.labelled import Labelled
from retrieval.classify.storage import descriptions
from retrieval.filters.selection import Request, Selection

# So few pictures, left by other filters, are not worth labelling the whole collection for.
_FEW_PICTURES = 5000


def _ask_classifier(request: Request, among: Array | None) -> Array:
    from retrieval.classify.predicting import pictures_labelled

    return pictures_labelled(request.store, request.device, request.value, among)


def select(request: Request) -> Selection:
    """The answer is remembered, so that later only new pictures are labelled."""
    store = request.store
    # What a method that opens the photos can say depends on which drives are connected.
    if any(description.info.trained and description.recipe is None for description in descriptions(store).values()):
        return Selection(_ask_classifier(request, request.among))
    features_key = store.features().key
    with store.reading() as connection:
        generation = labelled.generation(connection, features_key)
        now = labelled.current_moment(connection)
        known = labelled.read_labelled(connection, generation, request.value)
    if known is None:
        among = request.among
        if among is not None and len(among) <= _FEW_PICTURES:
            return Selection(_ask_classifier(request, among))
        ids = _ask_classifier(request, None)
    elif known.moment == now:
        return Selection(known.ids)
    else:
        with store.reading() as connection:
            changed = labelled.pictures_changed(connection, known.moment)
        ids = np.union1d(np.setdiff1d(known.ids, changed), _ask_classifier(request, changed))
    with suppress(UnwritableError), store.writing() as connection:
        labelled.write_labelled(connection, generation, request.value, Labelled.of(now, ids))
    return Selection(ids)
