"""Builds a derived index from the stored features: in files, or in memory where nothing can be written."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from indexer.arrays import Array, spread
from indexer.features.feature import Space
from indexer.progress import progress_bar
from indexer.store import features, index_files
from indexer.store.index_files import IDS, PROJECTION, FileState, Manifest
from indexer.store.projection import SAMPLE_SIZE, Projection, fit_projection, pack_projection, unpack_projection
from indexer.store.vector_index import VectorIndex

MAX_EXACT_ROWS = 30_000
MAX_UNCLUSTERED_ROWS = 4096


def _vectors(space: Space, blocks: Iterator[features.Block]) -> Iterator[tuple[Array, Array]]:
    """A damaged picture is left out until `check` has mended it, and spoils no other."""
    for ids, blobs in blocks:
        with np.errstate(all="ignore"):
            vectors = space.vectors(*blobs)
        is_finite = np.isfinite(vectors).all(axis=1)
        if is_finite.any():
            yield ids[is_finite], vectors[is_finite]


def fitted_projection(connection: Connection, space: Space, fitted: int) -> bytes | None:
    """Packed, and fitted on the oldest `fitted` pictures, so that fitting again gives the same."""
    ids = np.array(features.pictures_with(connection, *space.features)[:fitted] if space.whitened else [])
    blocks = features.scan(connection, space.features, space.block, ids[spread(len(ids), SAMPLE_SIZE)])
    sample = [vectors for _, vectors in _vectors(space, blocks)]
    return pack_projection(fit_projection(np.vstack(sample))) if sample else None


def _new_rows(
    connection: Connection, space: Space, projection: Projection | None, serial: int
) -> Iterator[tuple[Array, Array]]:
    """Blocks of ids and of projected vectors in float16, or of codes."""
    for ids, vectors in _vectors(space, features.scan_since(connection, space.features, space.block, serial)):
        projected = projection(vectors) if projection else vectors
        yield ids, projected.astype("u1" if space.coded else "<f2")


def start(root: Path, space: Space, fitted: int, projection: bytes | None) -> Manifest:
    """An empty index in a new folder."""
    manifest = Manifest(f"{space.key}.{os.urandom(4).hex()}", fitted, coded=space.coded)
    folder = root / manifest.folder
    folder.mkdir(parents=True)
    if projection:
        manifest.files[PROJECTION] = index_files.append(folder / PROJECTION, FileState(), [projection])
    return manifest


def extend(connection: Connection, root: Path, space: Space, manifest: Manifest, count: int) -> None:
    """Appends the pictures that are newer than the manifest, and updates it. `count` is how many there are in all."""
    folder = root / manifest.folder
    files = manifest.files
    new_ids = []

    def vector_bytes() -> Iterator[bytes]:
        projection = index_files.projection_in(folder, manifest)
        with progress_bar("Building the index", max(0, count - manifest.rows)) as advance:
            for ids, halves in _new_rows(connection, space, projection, manifest.serial):
                new_ids.append(ids.astype("<i8").tobytes())
                manifest.rows += len(halves)
                manifest.width = halves.shape[1]
                advance(len(halves))
                yield halves.tobytes()

    name = manifest.rows_file
    files[name] = index_files.append(folder / name, files.get(name, FileState()), vector_bytes())
    files[IDS] = index_files.append(folder / IDS, files.get(IDS, FileState()), new_ids)
    allowed = MAX_UNCLUSTERED_ROWS if manifest.clustered else MAX_EXACT_ROWS
    if not space.coded and manifest.rows - manifest.clustered > allowed:
        _cluster(folder, manifest, flat=not space.clustered)


def _cluster(folder: Path, manifest: Manifest, flat: bool) -> None:
    from indexer.store.neighbours import write_clusters

    earlier = folder / manifest.clusters_file if manifest.files.pop(manifest.clusters_file, None) else None
    manifest.clustered = manifest.rows
    write_clusters(index_files.mapped_vectors(folder, manifest), earlier, folder / manifest.clusters_file, flat)
    manifest.files[manifest.clusters_file] = index_files.state_of(folder / manifest.clusters_file)


def in_memory(
    connection: Connection, root: Path, space: Space, manifest: Manifest | None, count: int
) -> VectorIndex | None:
    """Starts from the files if they are intact. None if no picture has the features."""
    if manifest and index_files.is_intact(root / manifest.folder, manifest):
        projection = index_files.projection_in(root / manifest.folder, manifest)
        stored = VectorIndex.mapped(root / manifest.folder, manifest)
        return stored.extended(list(_new_rows(connection, space, projection, manifest.serial)))
    packed = fitted_projection(connection, space, manifest.fitted if manifest else count)
    projection = unpack_projection(packed) if packed else None
    blocks = list(_new_rows(connection, space, projection, 0))
    return VectorIndex(*blocks[0], projection).extended(blocks[1:]) if blocks else None
