"""What verification needs of the pictures of a collection, and of images that someone asks about."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import DescribedImage
from retrieval.images import Located, open_photo, source_of
from retrieval.verification.appearance import Appearance, compared_features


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
