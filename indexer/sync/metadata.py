"""Dates and places each file, by its picture's tags, its sidecars and its name."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

from indexer.arrays import batched
from indexer.crawl import Survey
from indexer.digests import short_digest
from indexer.errors import reason_of
from indexer.features.metadata import Metadata
from indexer.metadata.clues import Clues, Embedded, Position, first_of
from indexer.metadata.folding import folded
from indexer.metadata.gazetteer import Gazetteer
from indexer.metadata.names import moment_in_name
from indexer.metadata.places import Locality
from indexer.metadata.sidecars import read_sidecars, sidecars_of
from indexer.progress import log
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store import metadata as details
from indexer.store.database import Transaction
from indexer.store.metadata import FileDetails
from indexer.store.store import Store
from indexer.sync.report import IndexReport

_FILES_A_TRANSACTION = 5000


def refresh_metadata(store: Store, found: Survey, report: IndexReport) -> None:
    """Runs last in every `index`, under the writer's lock."""
    resolver = _Resolver(found)
    with store.reading() as connection:
        outdated = set(details.paths_without_details(connection))
        outdated.update(resolver.paths_with_changed_sidecars(details.sidecars_read(connection)))
    for paths in batched(sorted(outdated), _FILES_A_TRANSACTION):
        with store.reading() as connection:
            embedded = _embedded_by_path(connection, paths)
        rows = [resolver.details_of(path, tags) for path, tags in embedded.items()]
        with store.writing() as connection:
            details.put_details(connection, rows)


def _embedded_by_path(connection: Transaction, paths: Sequence[str]) -> dict[str, Embedded]:
    feature = Metadata()
    pictures = {path: row.picture for path, row in catalog.files_at(connection, paths).items() if row.picture}
    blobs = stored.blobs_of(connection, feature, set(pictures.values()))
    embedded = dict(zip(blobs, feature.decode(list(blobs.values()))))
    # A picture from an older collection, whose drive is away, has only the date that was read then.
    for picture, row in catalog.picture_rows(connection, set(pictures.values()) - blobs.keys()).items():
        embedded[picture] = Embedded(row.taken)
    return {path: embedded[picture] for path, picture in pictures.items()}


def _sidecars_by_photo(found: Survey) -> dict[str, list[str]]:
    folders = {path.rpartition(os.sep)[0] for path in found.sidecars}
    if not folders:
        return {}
    neighbours = [path for path in found.stamps if path.rpartition(os.sep)[0] in folders]
    sidecars = {path: sidecars_of(path, found.sidecars) for path in neighbours}
    return {path: own for path, own in sidecars.items() if own}


class _Resolver:
    def __init__(self, found: Survey) -> None:
        self._found = found
        self._sidecars = _sidecars_by_photo(found)
        self._localities: dict[Position | None, Locality | None] = {None: None}

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        """Loaded only if some photo has a position."""
        return Gazetteer()

    def _sidecar_stamp(self, path: str) -> str | None:
        stamps = [self._found.sidecars[sidecar] for sidecar in self._sidecars.get(path, ())]
        return short_digest(stamps) if stamps else None

    def paths_with_changed_sidecars(self, stamps_read: Mapping[str, str]) -> list[str]:
        """Only a file that the crawl has seen can have lost its sidecars."""
        candidates = self._sidecars.keys() | (stamps_read.keys() & self._found.stamps.keys())
        return [path for path in candidates if stamps_read.get(path) != self._sidecar_stamp(path)]

    def details_of(self, path: str, embedded: Embedded) -> FileDetails:
        stamp = self._sidecar_stamp(path)
        try:
            beside = read_sidecars(self._sidecars.get(path, ()))
        except OSError as error:
            log.warning("Cannot read %s: %s", error.filename, reason_of(error))
            beside = Clues()
            stamp = None  # The next run tries again.
        in_file = Clues(embedded.taken, embedded.position)
        in_name = Clues(moment_in_name(os.path.basename(path)))
        moment, position = first_of([in_file, beside, in_name, Clues(embedded.modified)])
        latitude, longitude = position or (None, None)
        return FileDetails(path, folded(path), stamp, moment, latitude, longitude, self._locality_of(position))

    def _locality_of(self, position: Position | None) -> Locality | None:
        if position and position not in self._localities:
            self._localities[position] = self._gazetteer.locate(position)
        return self._localities[position]
