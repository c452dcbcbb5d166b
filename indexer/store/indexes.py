"""Keeps the derived indexes in step with SQLite. Whoever finds one behind, missing or damaged mends it."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection, select

from indexer.arrays import spread
from indexer.errors import LookalikeError
from indexer.progress import log, progress_bar
from indexer.store import catalog, index_files, parts
from indexer.store.database import Database, read_document, write_document
from indexer.store.index_files import IDS, PROJECTION, VECTORS, Manifest, Seal
from indexer.store.projection import SAMPLE_SIZE, fit_projection, pack_projection, unpack_projection
from indexer.store.schema import documents
from indexer.store.spaces import Space

if TYPE_CHECKING:
    from indexer.store.vector_index import VectorIndex

MAX_EXACT_ROWS = 30_000
MAX_UNCLUSTERED_ROWS = 4096
_PREFIX = "index/"


class Indexes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._root = database.folder / "index"
        self._open: dict[str, VectorIndex] = {}

    def open(self, space: Space) -> "VectorIndex":
        """Holds every picture stored by now."""
        from indexer.store.vector_index import VectorIndex

        with self._database.reading() as connection:
            manifest = read_document(connection, _PREFIX + space.name, Manifest)
            is_current = manifest is not None and manifest.serial >= parts.last_serial(connection)
        if manifest and is_current and index_files.looks_intact(self._root / manifest.folder, manifest):
            if (index := self._open.get(space.name)) is not None and index.manifest == manifest:
                return index
            try:
                index = self._open[space.name] = VectorIndex(self._root / manifest.folder, manifest)
                return index
            except (OSError, RuntimeError):
                pass  # Another process has just replaced it.
        with self._database.locked("index"):
            if (manifest := self._update(space)[0]) is None:
                raise LookalikeError("no photo has this feature yet: run lookalike index")
            index = self._open[space.name] = VectorIndex(self._root / manifest.folder, manifest)
        return index

    def update(self, space: Space, thorough: bool = False, shrunk: bool = False) -> bool:
        """True if the index was missing or damaged. `thorough` reads every byte; `shrunk` says that pictures left."""
        with self._database.locked("index"):
            return self._update(space, thorough, shrunk or thorough)[1]

    def names(self) -> list[str]:
        with self._database.reading() as connection:
            stored = connection.scalars(select(documents.c.name).where(documents.c.name.startswith(_PREFIX)))
            return [name.removeprefix(_PREFIX) for name in stored]

    def drop(self, name: str) -> None:
        with self._database.locked("index"):
            self._save(name, None)

    def _update(self, space: Space, thorough: bool = False, shrunk: bool = False) -> tuple[Manifest | None, bool]:
        with self._database.reading() as connection:
            manifest = read_document(connection, _PREFIX + space.name, Manifest)
            serial, was_broken = parts.last_serial(connection), manifest is None
            if manifest and (thorough or not index_files.looks_intact(self._root / manifest.folder, manifest)):
                was_broken = not index_files.verify(self._root / manifest.folder, manifest)
            elif manifest and manifest.serial >= serial and not shrunk:
                return manifest, False
            count = catalog.count_pictures(connection)
            if manifest and was_broken:
                log.warning("The %s index is missing or damaged: rebuilding it", space.feature)
            if not count:
                manifest, was_broken = None, False
            elif manifest is None or count >= 2 * manifest.fitted:
                manifest = self._start(connection, space, count)
            elif was_broken:
                manifest = self._start(connection, space, manifest.fitted)
            elif manifest.rows > 1.5 * count:
                manifest = self._start(connection, space, manifest.fitted, self._root / manifest.folder / PROJECTION)
            if manifest:
                self._extend(connection, space, manifest, count)
                manifest.serial = max(serial, manifest.serial)
        manifest = manifest if manifest and manifest.rows else None
        self._save(space.name, manifest)
        return manifest, was_broken

    def _start(self, connection: Connection, space: Space, fitted: int, projection: Path | None = None) -> Manifest:
        """An empty index in a new folder, with the given projection or one fitted on the oldest `fitted` pictures."""
        manifest = Manifest(f"{space.name}.{os.urandom(4).hex()}", fitted)
        (folder := self._root / manifest.folder).mkdir(parents=True)
        if space.whitened and (ids := np.array(parts.pictures_with(connection, space.recipe, space.parts[0]))).size:
            if projection:
                data = projection.read_bytes()
            else:
                sample = ids[spread(min(len(ids), fitted), SAMPLE_SIZE)]
                blocks = parts.scan(connection, space.recipe, space.parts, space.block, sample)
                data = pack_projection(fit_projection(np.vstack([space.vectors(blobs) for _, blobs in blocks])))
            manifest.files[PROJECTION] = index_files.append(folder / PROJECTION, Seal(), [data])
        return manifest

    def _extend(self, connection: Connection, space: Space, manifest: Manifest, count: int) -> None:
        folder, files = self._root / manifest.folder, manifest.files
        project = unpack_projection((folder / PROJECTION).read_bytes()) if PROJECTION in files else None
        new_ids = []

        def halves(block: parts.Block) -> bytes:
            vectors = space.vectors(block[1])
            vectors = project(vectors) if project else vectors
            new_ids.append(block[0].astype("<i8").tobytes())
            manifest.rows, manifest.width = manifest.rows + len(vectors), vectors.shape[1]
            advance(len(vectors))
            return vectors.astype("<f2").tobytes()

        with progress_bar("Building the index", max(0, count - manifest.rows)) as advance:
            blocks = parts.scan_since(connection, space.recipe, space.parts, space.block, manifest.serial)
            files[VECTORS] = index_files.append(folder / VECTORS, files.get(VECTORS, Seal()), map(halves, blocks))
        files[IDS] = index_files.append(folder / IDS, files.get(IDS, Seal()), new_ids)
        allowed = MAX_UNCLUSTERED_ROWS if manifest.clustered else MAX_EXACT_ROWS
        if space.clustered and manifest.rows - manifest.clustered > allowed:
            from indexer.store.neighbours import write_clusters

            earlier = folder / manifest.clusters_file if files.pop(manifest.clusters_file, None) else None
            manifest.clustered = manifest.rows
            write_clusters(index_files.mapped_vectors(folder, manifest), earlier, folder / manifest.clusters_file)
            files[manifest.clusters_file] = index_files.seal_of(folder / manifest.clusters_file)

    def _save(self, name: str, manifest: Manifest | None) -> None:
        """Commits the manifest, then deletes whatever of this index it does not name."""
        with self._database.writing() as connection:
            if manifest:
                write_document(connection, _PREFIX + name, manifest)
            else:
                connection.execute(documents.delete().where(documents.c.name == _PREFIX + name))
        for folder in self._root.glob(f"{name}.*"):
            if not manifest or folder.name != manifest.folder:
                shutil.rmtree(folder, ignore_errors=True)
            else:
                for file in folder.iterdir():
                    if file.name not in manifest.files:
                        file.unlink()
