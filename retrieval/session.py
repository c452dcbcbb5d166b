"""The open resources that every operation on a collection shares."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from indexer.choices import DEVICES, check_choice
from indexer.errors import LookalikeError
from indexer.locations import usable_cores
from indexer.presets import PRESETS, Recipe
from indexer.store import catalog
from indexer.store.database import FILE_NAME, Database, Settings, read_document
from indexer.store.indexes import Indexes

if TYPE_CHECKING:
    from indexer.features.engine import Engine
    from retrieval.subject import Subject

SETTINGS = "settings"


class Session:
    """Everything opens on first use, and may be used from many threads."""

    def __init__(self, folder: Path, device: str) -> None:
        check_choice("device", device, DEVICES)
        self.folder, self.device = folder, device
        self._opening = threading.Lock()
        self._store: tuple[Database, Indexes] | None = None
        self._engine: Engine | None = None
        # An outside image is usually asked about again: filtered, refined or explained.
        self.last_described: tuple[object, Subject] | None = None

    @property
    def exists(self) -> bool:
        return (self.folder / FILE_NAME).exists()

    def _opened(self) -> tuple[Database, Indexes]:
        with self._opening:
            if self._store is None:
                self._store = (database := Database(self.folder), Indexes(database))
            return self._store

    @property
    def database(self) -> Database:
        return self._opened()[0]

    @property
    def indexes(self) -> Indexes:
        return self._opened()[1]

    @property
    def engine(self) -> "Engine":
        """For queries. One image is done on the CPU before torch has loaded, so only `cuda` picks the GPU."""
        from indexer.features.engine import open_engine

        with self._opening:
            if self._engine is None:
                self._engine = open_engine("cpu" if self.device == "auto" else self.device, min(usable_cores(), 4))
            return self._engine

    def stored_settings(self, connection: Connection) -> Settings | None:
        return read_document(connection, SETTINGS, Settings)

    def settings(self) -> Settings:
        """Of a collection that holds photos."""
        if self.exists:
            with self.database.reading() as connection:
                if (settings := self.stored_settings(connection)) and catalog.has_pictures(connection):
                    return settings
        raise LookalikeError(f"the collection {self.folder} is empty: add photos with lookalike index FOLDER")

    def recipe_or_default(self) -> Recipe:
        with self.database.reading() as connection:
            settings = self.stored_settings(connection)
        return settings.recipe if settings else PRESETS["fast"]

    def close(self) -> None:
        if self._store:
            self._store[0].close()
        self._store = self._engine = None
