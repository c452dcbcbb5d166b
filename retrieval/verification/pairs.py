"""Verifies pictures of a collection, and images that someone asks about."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from indexer.arrays import Array, batched
from indexer.errors import LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import DescribedImage
from retrieval.images import Located, open_photo, source_of
from retrieval.verification.appearance import Appearance, compared_features
from retrieval.verification.comparison import Comparison
from retrieval.verification.verdicts import Verdict, score_for

_PAIRS_AT_ONCE = 128


def _grey_file(store: Store, place: Located, digest: bytes, length: int) -> Array | None:
    """None if the file is away, or no longer holds the picture that was described."""
    try:
        source = source_of(store, place)
        return np.asarray(open_photo(store, source, length).image.convert("L")) if source.digest == digest else None
    except LookalikeError:
        return None


def appearance_of(store: Store, features: FeatureSet, image: DescribedImage, place: Located) -> Appearance:
    return Appearance(features, image.blobs, image.width, image.height, partial(_grey_file, store, place, image.digest))


def stored_appearances(
    store: Store, features: FeatureSet, connection: Transaction, ids: Sequence[int]
) -> dict[int, Appearance]:
    """Pictures that are gone, or have not been described yet, are left out."""
    blobs: dict[int, dict[str, bytes]] = {picture: {} for picture in ids}
    required, optional = compared_features(features)
    for feature in [*required, *optional]:
        for picture, blob in stored.blobs_of(connection, feature, ids).items():
            blobs[picture][feature.key] = blob
    rows = catalog.picture_rows(connection, ids)
    appearances = {}
    for picture in ids:
        row = rows.get(picture)
        if row and all(feature.key in blobs[picture] for feature in required):
            opener = partial(_grey_file, store, picture, row.digest)
            appearances[picture] = Appearance(features, blobs[picture], row.width, row.height, opener)
    return appearances


def verify(first: Appearance, second: Appearance) -> Verdict:
    comparison = Comparison(first, second)
    if comparison.is_possible:
        comparison.look_closer()
    return comparison.verdict()


def verify_pairs(store: Store, pairs: Iterable[tuple[int, int]]) -> Iterator[Verdict]:
    """One verdict for each pair of picture ids, in order. Pairs that share a picture are quickest side by side."""
    features = store.features()
    for block in batched(pairs, _PAIRS_AT_ONCE):
        ids = sorted({int(picture) for pair in block for picture in pair})
        with store.reading() as connection:
            appearances = stored_appearances(store, features, connection, ids)
        for first, second in block:
            if first == second:
                yield Verdict("copy", score_for("copy", 1))
            elif first in appearances and second in appearances:
                yield verify(appearances[first], appearances[second])
            else:
                yield Verdict("similar", 0.0)
