"""Labels from a folder, a table or a mapping, and how they meet those that a classifier has stored."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from indexer.decode.source import read_source
from indexer.errors import LookalikeError
from indexer.locations import canonical, is_within
from indexer.presets import Recipe
from indexer.progress import log
from indexer.store import catalog, classifiers
from indexer.store.classifiers import Labels
from indexer.store.database import Transaction
from indexer.store.store import Store
from indexer.sync.extraction import Hardware
from indexer.sync.indexing import IndexOptions, index
from retrieval.classify.labels import LabelSource, Signs, applying, read_labels
from retrieval.classify.names import name_key


class Import(NamedTuple):
    labels: Labels
    # Whether one file was given several labels. Copies in two class folders do not count.
    has_several: bool
    # A mapping says what its caller wants now. A folder or table may be older than a correction.
    overrules_corrections: bool


class Merge(NamedTuple):
    labels: Labels
    kept_corrections: set[bytes]
    overruled_corrections: set[bytes]


def class_sizes(labels: Iterable[Mapping[str, int]]) -> Counter[str]:
    return Counter(name for signs in labels for name in applying(signs))


def require_classes(sizes: Mapping[str, int], min_size: int) -> None:
    if len(sizes) < 2:
        found = f"only the class {next(iter(sizes))!r}" if sizes else "no class"
        raise LookalikeError(f"the labels hold {found}: a classifier needs two, so add one of counter-examples")
    for name in sorted(sizes):
        if sizes[name] < min_size:
            raise LookalikeError(
                f"the class {name!r} has only one example: give every class two different photos or more"
            )


def import_labels(store: Store, device: str, source: LabelSource, preset: str | Recipe | None, min_size: int) -> Import:
    """Indexes the labelled files that the collection lacks."""
    given = read_labels(source)
    require_classes(class_sizes(given.values()), min_size)
    digests: dict[str | int, bytes] = {}
    paths = [key for key in given if isinstance(key, str)]
    if paths:
        is_folder = not isinstance(source, Mapping) and os.path.isdir(canonical(source))
        folders = [canonical(source)] if is_folder else []  # type: ignore[arg-type]
        digests.update(_index_files(store, device, paths, folders, preset).items())
    with store.reading() as connection:
        ids = [key for key in given if isinstance(key, int) and 0 < key < 2**63]
        for picture, row in catalog.picture_rows(connection, ids).items():
            digests[picture] = row.digest
    unknown_ids = [key for key in given if isinstance(key, int) and key not in digests]
    if unknown_ids:
        log.warning("%d labelled ids, such as %d, are not in the collection", len(unknown_ids), unknown_ids[0])
    labels: dict[bytes, Signs] = {}
    for key, digest in digests.items():
        labels[digest] = {**labels[digest], **given[key]} if digest in labels else given[key]
    require_classes(class_sizes(labels.values()), min_size)
    has_several = any(len(applying(signs)) > 1 for signs in given.values())
    return Import(labels, has_several, overrules_corrections=isinstance(source, Mapping))


def _index_files(
    store: Store, device: str, paths: list[str], folders: list[str], preset: str | Recipe | None
) -> dict[str, bytes]:
    """Returns the digest of each that holds a picture."""
    outside = [path for path in paths if not is_within(path, folders)]
    report = index(store, folders + outside, IndexOptions(preset), Hardware(device))
    failed = {problem.path: problem.reason for problem in report.failed}
    with store.reading() as connection:
        held = {path: row.picture for path, row in catalog.files_at(connection, paths).items() if row.picture}
        rows = catalog.picture_rows(connection, held.values())
    digests = {}
    for path in paths:
        if path in failed:
            log.warning("Left out %s: %s", path, failed[path])
        elif path in held:
            digests[path] = rows[held[path]].digest
        else:  # The catalog knows a link to an indexed photo only by its target.
            digests[path] = read_source(path).digest
    return digests


def merge_labels(connection: Transaction, name: str, imported: Import | None) -> Merge:
    """An import replaces the stored labels, but for those that it cannot bring back.

    These are the labels of absent pictures, and those that were set one by one. A correction yields only when the
    import says something new about its picture.
    """
    stored = classifiers.read_labels(connection, name)
    corrections = classifiers.read_corrections(connection, name)
    if imported is None:
        return Merge(stored, set(corrections), set())
    overruled = {
        digest
        for digest, earlier_import in corrections.items()
        if digest in imported.labels and (imported.overrules_corrections or imported.labels[digest] != earlier_import)
    }
    kept_corrections = corrections.keys() - overruled
    unmentioned = stored.keys() - imported.labels.keys()
    absent = unmentioned - classifiers.present_ids(connection, unmentioned).keys()
    spellings = {name_key(label): label for label in class_sizes(imported.labels.values())}
    labels = dict(imported.labels)
    for digest in kept_corrections | absent:
        signs = stored.get(digest, {})
        labels[digest] = {spellings.get(name_key(label), label): sign for label, sign in signs.items()}
    return Merge(labels, kept_corrections, overruled)
