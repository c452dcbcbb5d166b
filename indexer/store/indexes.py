"""Keeps the derived indexes in step with SQLite. Whoever finds one behind, missing or damaged mends it."""

import shutil
from contextlib import suppress

from sqlalchemy import Connection

from indexer.errors import DamageError, LookalikeError, UnwritableError
from indexer.features.feature import Space
from indexer.progress import log
from indexer.store import catalog, features, index_building, index_files
from indexer.store.database import Database
from indexer.store.documents import delete_document, document_names, read_document, write_document
from indexer.store.index_files import PROJECTION, Manifest
from indexer.store.locks import locked
from indexer.store.vector_index import VectorIndex

_PREFIX = "index/"


def _manifest(connection: Connection, key: str) -> Manifest | None:
    """A damaged manifest is as good as none."""
    try:
        manifest = read_document(connection, _PREFIX + key, Manifest)
    except DamageError:
        return None
    return manifest if manifest and manifest.is_consistent(key) else None


def forget_indexes(connection: Connection) -> None:
    """For whoever deletes features of pictures that stay, in the same transaction."""
    for name in document_names(connection, _PREFIX):
        delete_document(connection, name)


class Indexes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.file.parent
        self._root = self._folder / "index"
        # By the key of the space: an open index, and the state of the collection that it shows.
        self._open: dict[str, tuple[object, VectorIndex]] = {}

    def open(self, space: Space) -> VectorIndex:
        """Holds every picture stored by now."""
        with self._database.reading() as connection:
            manifest = _manifest(connection, space.key)
            serial = features.last_serial(connection)
        if manifest and manifest.serial >= serial and index_files.looks_intact(self._root / manifest.folder, manifest):
            with suppress(OSError, RuntimeError):  # Another process has just replaced it.
                return self._mapped(space, manifest)
        state, index = self._open.get(space.key, (None, None))
        if state != (manifest, serial):
            index = self._updated(space, (manifest, serial))
        if index is None:
            raise LookalikeError("no photo has this feature yet: run lookalike index")
        return index

    def _mapped(self, space: Space, manifest: Manifest) -> VectorIndex:
        state, index = self._open.get(space.key, (None, None))
        if index is None or state != manifest:
            index = VectorIndex.mapped(self._root / manifest.folder, manifest)
            self._open[space.key] = (manifest, index)
        return index

    def _updated(self, space: Space, state: object) -> VectorIndex | None:
        """A read-only collection or a full disk still answers, from memory."""
        with suppress(UnwritableError, OSError), locked(self._folder, "index"):
            manifest, _ = self._update(space)
            return self._mapped(space, manifest) if manifest else None
        with self._database.reading() as connection:
            manifest = _manifest(connection, space.key)
            index = index_building.in_memory(
                connection, self._root, space, manifest, catalog.count_pictures(connection)
            )
        if index is not None:
            self._open[space.key] = (state, index)
        return index

    def update(self, space: Space, thorough: bool = False, shrunk: bool = False) -> bool:
        """True if the index was missing or damaged. `thorough` reads every byte; `shrunk` says that pictures left."""
        with locked(self._folder, "index"):
            return self._update(space, thorough, shrunk or thorough)[1]

    def keys(self) -> list[str]:
        """Of the spaces that have an index."""
        with self._database.reading() as connection:
            return [name.removeprefix(_PREFIX) for name in document_names(connection, _PREFIX)]

    def drop(self, key: str) -> None:
        with locked(self._folder, "index"):
            self._save(key, None)

    def _update(self, space: Space, thorough: bool = False, shrunk: bool = False) -> tuple[Manifest | None, bool]:
        with self._database.reading() as connection:
            manifest = _manifest(connection, space.key)
            serial = features.last_serial(connection)
            was_broken = manifest is None
            if manifest and (thorough or not index_files.looks_intact(self._root / manifest.folder, manifest)):
                was_broken = not self._verify(space, manifest)
            elif manifest and manifest.serial >= serial and not shrunk:
                return manifest, False
            count = catalog.count_pictures(connection)
            if count:
                manifest = self._to_extend(connection, space, manifest, was_broken, count)
                index_building.extend(connection, self._root, space, manifest, count)
                manifest.serial = max(serial, manifest.serial)
        manifest = manifest if count and manifest and manifest.rows else None
        self._save(space.key, manifest)
        return manifest, was_broken and manifest is not None

    def _verify(self, space: Space, manifest: Manifest) -> bool:
        folder = self._root / manifest.folder
        if not index_files.is_intact(folder, manifest):
            log.warning("The %s index is missing or damaged: rebuilding it", space.name)
            return False
        index_files.renew_states(folder, manifest)
        return True

    def _to_extend(
        self, connection: Connection, space: Space, manifest: Manifest | None, is_broken: bool, count: int
    ) -> Manifest:
        """The index as it is; or an empty one if it is broken, the collection has doubled, or a third of it is dead."""
        if manifest is None or count >= 2 * manifest.fitted:
            return index_building.start(
                self._root, space, count, index_building.fitted_projection(connection, space, count)
            )
        if is_broken:
            projection = index_building.fitted_projection(connection, space, manifest.fitted)
        elif manifest.rows > 1.5 * catalog.count_stored_pictures(connection):
            file = self._root / manifest.folder / PROJECTION
            projection = file.read_bytes() if PROJECTION in manifest.files else None
        else:
            return manifest
        return index_building.start(self._root, space, manifest.fitted, projection)

    def _save(self, key: str, manifest: Manifest | None) -> None:
        """Commits the manifest, then deletes the files that no manifest names."""
        with self._database.writing() as connection:
            if manifest:
                write_document(connection, _PREFIX + key, manifest)
            else:
                delete_document(connection, _PREFIX + key)
            stored = [_manifest(connection, name.removeprefix(_PREFIX)) for name in document_names(connection, _PREFIX)]
        self._open.pop(key, None)
        named = {one.folder: one.files for one in stored if one}
        # Windows cannot delete a file that some search has mapped. It goes at a later save.
        for folder in self._root.glob("*"):
            if folder.name not in named:
                shutil.rmtree(folder, ignore_errors=True)
            for file in folder.glob("*"):
                if file.name not in named.get(folder.name, ()):
                    with suppress(OSError):
                        file.unlink()
