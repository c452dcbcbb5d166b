"""Labels are filed by digest, which a new rating or tag changes. This carries them over to the same picture."""

from collections.abc import Iterator

from indexer.features.descriptor import Descriptor
from indexer.features.feature_set import FeatureSet
from indexer.features.fingerprint import Fingerprint, show_the_same
from indexer.store import catalog, classifiers
from indexer.store import features as stored
from indexer.store.database import Transaction


def _edited_in_place(connection: Transaction, vanished: list[tuple[str, int]]) -> Iterator[tuple[int, int]]:
    files = catalog.files_at(connection, [path for path, _ in vanished])
    for path, old in vanished:
        new = files[path].picture if path in files else None
        if new and new != old:
            fingerprints = stored.blobs_of(connection, Fingerprint(), [old, new])
            if len(fingerprints) == 2 and show_the_same(*fingerprints.values()):
                yield old, new


def _edited_and_moved(
    connection: Transaction, descriptor: Descriptor, ids: set[int], serial: int
) -> Iterator[tuple[int, int]]:
    """At another path, only the very same pixels will do."""
    by_blob = {blob: picture for picture, blob in stored.blobs_of(connection, descriptor, ids).items()}
    for new_ids, (blobs,) in stored.scan_since(connection, [descriptor], 512, serial):
        for new, blob in zip(new_ids.tolist(), blobs):
            if by_blob.get(blob, new) != new:
                yield by_blob[blob], new


def carry_labels_over(connection: Transaction, features: FeatureSet, serial: int) -> None:
    """From pictures that lost a file. `serial` is that of the last feature stored before this run."""
    vanished = catalog.vanished_files(connection)
    rows = catalog.picture_rows(connection, {picture for _, picture in vanished})
    labelled = classifiers.labelled_among(connection, [row.digest for row in rows.values()])
    vanished = [(path, picture) for path, picture in vanished if rows[picture].digest in labelled]
    if not vanished:
        return
    heirs = dict(_edited_and_moved(connection, features[Descriptor], {picture for _, picture in vanished}, serial))
    heirs.update(_edited_in_place(connection, vanished))
    new_rows = catalog.picture_rows(connection, heirs.values())
    still_held = catalog.paths_of(connection, heirs)
    for old, new in heirs.items():
        classifiers.pass_labels_on(connection, rows[old].digest, new_rows[new].digest, keep_old=old in still_held)
