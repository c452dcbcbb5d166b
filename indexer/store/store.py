"""A collection's folder: its database, its derived indexes, and the features that it is set to compute."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from indexer.errors import DamageError, LookalikeError
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.presets import PRESETS
from indexer.store import catalog
from indexer.store.database import FILE_NAME, Database, Transaction, open_database
from indexer.store.indexes import Indexes
from indexer.store.locks import locked
from indexer.store.settings import Settings, read_settings


class Store:
    """It opens on first use, and may be used from many threads."""

    def __init__(self, folder: Path, own_features: Sequence[Feature] = ()) -> None:
        self.folder = folder
        self._own_features = tuple(own_features)
        self._opening = threading.Lock()
        self._opened: tuple[Database, Indexes] | None = None
        self._feature_sets: dict[object, FeatureSet] = {}

    @property
    def exists(self) -> bool:
        return (self.folder / FILE_NAME).exists()

    def require_existence(self) -> None:
        if not self.exists:
            raise LookalikeError(f"there is no collection at {self.folder}")

    def create_if_missing(self) -> None:
        """Refuses a database that does not open, and a folder that holds photos."""
        self._open()

    def _open(self) -> tuple[Database, Indexes]:
        with self._opening:
            if self._opened is None:
                database = open_database(self.folder)
                self._opened = (database, Indexes(database))
            return self._opened

    @property
    def database(self) -> Database:
        return self._open()[0]

    @property
    def indexes(self) -> Indexes:
        return self._open()[1]

    def reading(self) -> AbstractContextManager[Transaction]:
        """One consistent view, whatever a writer does meanwhile."""
        return self.database.reading()

    def writing(self) -> AbstractContextManager[Transaction]:
        return self.database.writing()

    def locked(self) -> AbstractContextManager[None]:
        """The writer's lock, for whatever changes files, pictures or features over several transactions."""
        self._open()
        return locked(self.folder, "writer")

    def settings(self) -> Settings | None:
        """None until something has been indexed."""
        if not self.exists:
            return None
        with self.reading() as connection:
            settings = read_settings(connection)
            if settings is None and catalog.has_pictures(connection):
                raise DamageError("the collection's settings are missing: run lookalike check")
        return settings

    def features_for(self, settings: Settings) -> FeatureSet:
        key = (settings.recipe, settings.optional)
        if key not in self._feature_sets:
            self._feature_sets[key] = FeatureSet(settings.recipe, settings.optional, self._own_features)
        return self._feature_sets[key]

    def features(self) -> FeatureSet:
        """Of a collection that holds photos."""
        if settings := self.settings():
            with self.reading() as connection:
                if catalog.has_pictures(connection):
                    return self.features_for(settings)
        raise LookalikeError(f"the collection {self.folder} is empty: add photos with lookalike index FOLDER")

    def features_or_default(self) -> FeatureSet:
        """For images that are only compared with each other, the quickest preset will do."""
        return self.features_for(self.settings() or Settings(PRESETS["fast"]))

    def is_complete(self, feature: Feature) -> bool:
        """Whether every picture is known to have it. If not, `index` sees to that."""
        settings = self.settings()
        return settings is not None and feature.key in settings.complete

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].close()
            self._opened = None
