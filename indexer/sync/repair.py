"""Verifies the settings, features and indexes of a collection, and mends what can be derived again."""

import numpy as np

from indexer.errors import DamageError, LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.features.optional import OPTIONAL
from indexer.features.regions import RegionCodes
from indexer.presets import PRESETS
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.indexes import forget_indexes
from indexer.store.locks import locked
from indexer.store.settings import Settings, set_complete, write_settings
from indexer.store.store import Store
from indexer.sync.completion import complete
from indexer.sync.extraction import Hardware
from indexer.sync.indexing import spaces_in_use


def _inferred_settings(connection: Transaction) -> Settings:
    keys = stored.stored_keys(connection)
    optional = tuple(name for name, feature in OPTIONAL.items() if feature.key in keys)
    fitting = [one for one in PRESETS.values() if RegionCodes.of(one).key in keys]
    if not fitting or any(key.startswith("model/") for key in keys):
        raise DamageError("the collection's settings are damaged beyond repair: restore it from a backup")
    return Settings(fitting[0], optional)


def repair_settings(store: Store) -> list[str]:
    """Each of these functions returns what it repaired. The caller holds the writer's lock."""
    try:
        if settings := store.settings():
            store.features_for(settings).space()
        return []
    except (LookalikeError, KeyError):
        with store.writing() as connection:
            write_settings(connection, _inferred_settings(connection))
        return ["restored the settings from the stored features"]


def _non_finite_blobs(connection: Transaction, features: FeatureSet) -> list[tuple[int, str]]:
    """Format 1 stored whatever a network gave. All of such a picture's features go."""
    space = features.richest_space
    broken = []
    for ids, blobs in stored.scan(connection, space.features, space.block):
        with np.errstate(all="ignore"):
            broken += ids[~np.isfinite(space.vectors(*blobs)).all(axis=1)].tolist()
    return [(picture, feature.key) for picture in broken for feature in features.of_preset]


def _drop(store: Store, blobs: list[tuple[int, str]]) -> None:
    """In one transaction with the note that they are missing, so that any later `index` finishes the repair."""
    with locked(store.folder, "index"), store.writing() as connection:
        if blobs:
            stored.drop_blobs(connection, blobs)
            forget_indexes(connection)
        set_complete(connection, frozenset())


def repair_features(store: Store, features: FeatureSet, hardware: Hardware) -> tuple[list[str], list[str]]:
    """Also returns the problems that remain."""
    were_complete = [feature for feature in features if store.is_complete(feature)]
    with store.reading() as connection:
        corrupted = stored.corrupted_blobs(connection)
    _drop(store, corrupted)
    with store.reading() as connection:
        non_finite = _non_finite_blobs(connection, features)
    _drop(store, non_finite)
    done = complete(store, features, hardware)
    repaired = [f"described {len(done.completed)} photos again"] if done.completed else []
    # A photo that is only waiting for a feature that is new to the collection is not damaged.
    essential = [*features.richest_space.features, *were_complete]
    with store.reading() as connection:
        damaged = {picture for feature in essential for picture in stored.pictures_without(connection, feature)}
        paths = catalog.paths_of(connection, damaged).values()
    return repaired, [f"{files[0]} has damaged features and cannot be read: connect its drive" for files in paths]


def repair_indexes(store: Store, features: FeatureSet) -> list[str]:
    spaces = spaces_in_use(store, features)
    return [f"rebuilt the {space.name} index" for space in spaces if store.indexes.update(space, thorough=True)]
