"""One indexing run: compare the disk with the catalog, recognise known content, describe the rest."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from indexer import stalls
from indexer.arrays import batched
from indexer.crawl import Survey, size_in
from indexer.decode.formats import require_decoder
from indexer.errors import LookalikeError
from indexer.features.feature_set import FeatureSet
from indexer.features.jobs import Described, Failed, Job, Outcome
from indexer.progress import progress_bar
from indexer.store import catalog, thumbnails
from indexer.store import features as stored
from indexer.store.catalog import FileRow
from indexer.store.database import Transaction
from indexer.store.settings import set_complete
from indexer.store.store import Store
from indexer.sync.extraction import Hardware, extract_and_save
from indexer.sync.hashing import Hasher
from indexer.sync.labels import carry_labels_over
from indexer.sync.report import IndexReport, Problem


class Run:
    """The caller holds the writer's lock."""

    def __init__(self, store: Store, features: FeatureSet, found: Survey, hardware: Hardware) -> None:
        self._store = store
        self._features = features
        self._found = found
        self._hardware = hardware
        self.report = IndexReport(videos=found.videos)
        # Whether pictures were deleted, with their features.
        self.has_shrunk = False
        # What changed files held before.
        self._earlier: dict[str, int] = {}
        # Known files that are gone, and whether each held a picture.
        self._gone: dict[str, bool] = {}
        # For each picture that was recognised at a new path, its old paths that cannot be found.
        self._lost_paths: dict[int, list[str]] = {}

    def synchronise(self, tops: Sequence[str]) -> IndexReport:
        with self._store.reading() as connection:
            serial = stored.last_serial(connection)
            changed = self._compare(connection, tops)
            self.report.offline = self._offline(connection)
        fresh, twins = self._recognise(changed)
        self._describe(fresh)
        fresh, twins = self._recognise(twins)
        self._describe(fresh + twins)
        # Last of all, so that an interrupted run still knows the pictures that have moved.
        with self._store.writing() as connection:
            catalog.forget_files(connection, list(self._gone))
            carry_labels_over(connection, self._features, serial)
            forgotten = catalog.sweep(connection)
        thumbnails.forget(self._store.folder, forgotten)
        self.has_shrunk = bool(forgotten)
        self.report.removed = sum(self._gone.values())
        return self.report

    def _compare(self, connection: Transaction, tops: Sequence[str]) -> list[str]:
        """Returns the files that are new or have changed."""
        changed = dict(self._found.stamps)
        for top in tops:
            for path, stamp, picture, failure in catalog.files_under(connection, top):
                if path not in changed:
                    if self._found.saw(path):
                        self._gone[path] = picture is not None
                elif changed[path] != stamp:
                    if picture is not None:
                        self._earlier[path] = picture
                elif picture is not None:
                    del changed[path]
                    self.report.unchanged += 1
                else:
                    del changed[path]
                    self.report.failed.append(Problem(path, failure))
        return list(changed)

    def _offline(self, connection: Transaction) -> list[Problem]:
        found = self._found
        roots = catalog.known_roots(connection) if found.unseen else {}

        def matters(path: str) -> bool:
            if found.unseen[path] == stalls.REASON or (path in roots and path in found.imageless):
                return True
            if path not in found.imageless and os.path.isdir(path):
                return True
            return any(row.path not in self._gone for row in catalog.files_under(connection, path))

        return [Problem(path, found.unseen[path]) for path in sorted(found.unseen) if matters(path)]

    def _recognise(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """Links files whose content is known. Returns those to describe, and their copies."""
        sizes = {path: size_in(self._found.stamps[path]) for path in paths}
        counts = Counter(sizes.values())
        with self._store.reading() as connection:
            shared = catalog.known_sizes(connection, counts) | {size for size, count in counts.items() if count > 1}
        # A file with a size of its own is new for certain, and is read only once.
        fresh = {path for path in paths if sizes[path] not in shared}
        doubtful = [path for path in paths if path not in fresh]
        seen: set[bytes] = set()
        twins = []
        hasher = Hasher()
        with progress_bar("Comparing", len(doubtful)) as advance:
            for batch in batched(doubtful, 100):
                digests = hasher.digests({path: sizes[path] for path in batch})
                with self._store.reading() as connection:
                    ids = catalog.ids_of_digests(connection, filter(None, digests.values()))
                self._link({path: ids[digest] for path, digest in digests.items() if digest in ids})
                for path, digest in digests.items():
                    if digest in seen:
                        twins.append(path)
                    elif digest not in ids:
                        fresh.add(path)
                        seen.update([digest] if digest else [])
                advance(len(batch))
        self._fail_for_now(dict.fromkeys(hasher.stalled, stalls.REASON))
        return [path for path in paths if path in fresh], twins

    def _link(self, known: dict[str, int]) -> None:
        if not known:
            return
        with self._store.writing() as connection:
            returned = self._look_for_old_paths(connection, set(known.values()))
            if returned:  # They were away while the others may have gained features.
                set_complete(connection, frozenset())
            left = []
            for path, picture in known.items():
                if self._earlier.get(path) == picture:
                    self.report.unchanged += 1
                elif self._lost_paths[picture]:
                    left.append(self._lost_paths[picture].pop())
                    self._gone.pop(left[-1], None)
                    self.report.moved += 1
                elif picture in returned:
                    returned.remove(picture)
                    self.report.moved += 1
                elif path in self._earlier:
                    self.report.updated += 1
                else:
                    self.report.unchanged += 1
            catalog.forget_files(connection, left)
            catalog.put_files(connection, [FileRow(path, self._found.stamps[path], known[path]) for path in known])

    def _look_for_old_paths(self, connection: Transaction, ids: set[int]) -> set[int]:
        """Once for each picture, however many copies it has. Returns the pictures that had no file at all."""
        unchecked = ids - self._lost_paths.keys()
        old_paths = catalog.paths_of(connection, unchecked)
        for picture in unchecked:
            paths = reversed(old_paths.get(picture, []))
            self._lost_paths[picture] = [path for path in paths if path in self._gone or not os.path.exists(path)]
        return unchecked - old_paths.keys()

    def _describe(self, paths: list[str]) -> None:
        # Files that need a missing extra are tried at every run, which must not cost the loading of a model.
        undecodable = {}
        for path in paths:
            try:
                require_decoder(path)
            except LookalikeError as error:
                undecodable[path] = str(error)
        self._fail_for_now(undecodable)
        paths = [path for path in paths if path not in undecodable]
        jobs = [Job(os.fsencode(path), size=size_in(self._found.stamps[path])) for path in paths]

        def save(outcomes: list[Outcome]) -> None:
            self._save({paths[outcome.number]: outcome for outcome in outcomes})

        extract_and_save(list(self._features), jobs, self._features.side, self._hardware, save)

    def _fail_for_now(self, reasons: Mapping[str, str]) -> None:
        if reasons:
            self._save({path: Failed(0, reason, transient=True) for path, reason in reasons.items()})

    def _save(self, outcomes: Mapping[str, Outcome]) -> None:
        described = [outcome for outcome in outcomes.values() if isinstance(outcome, Described)]
        with self._store.writing() as connection:
            catalog.put_pictures(connection, [_picture_row(outcome) for outcome in described])
            ids = catalog.ids_of_digests(connection, [outcome.digest for outcome in described])
            stored.put_features(connection, {ids[outcome.digest]: outcome.blobs for outcome in described})
            rows = [
                self._described_file(path, outcome, ids[outcome.digest])
                if isinstance(outcome, Described)
                else self._failed_file(path, outcome)
                for path, outcome in outcomes.items()
            ]
            catalog.put_files(connection, [row for row in rows if row])

    def _described_file(self, path: str, outcome: Described, picture: int) -> FileRow:
        if path in self._earlier:
            self.report.updated += 1
        else:
            self.report.added += 1
        if outcome.facts and outcome.facts.damage:
            self.report.damaged.append(Problem(path, outcome.facts.damage))
        return FileRow(path, self._found.stamps[path], picture)

    def _failed_file(self, path: str, outcome: Failed) -> FileRow | None:
        self.report.failed.append(Problem(path, outcome.reason))
        if not outcome.transient:
            return FileRow(path, self._found.stamps[path], None, outcome.reason)
        # A file that cannot be read just now keeps its picture. An empty stamp has it tried again.
        return None if path in self._earlier else FileRow(path, "", None, outcome.reason)


def _picture_row(outcome: Described) -> dict[str, object]:
    facts = outcome.facts
    assert facts
    columns = {"width": facts.width, "height": facts.height, "taken": facts.taken, "damage": facts.damage}
    return {"digest": outcome.digest, "size": outcome.size, **columns}
