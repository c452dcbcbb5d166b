"""One indexing run: compare the disk with the catalog, recognise known content, describe the rest."""

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from indexer.arrays import batched
from indexer.crawl import Survey, size_in
from indexer.decode.formats import require_decoder
from indexer.decode.source import read_source
from indexer.errors import LookalikeError
from indexer.progress import progress_bar
from indexer.store import catalog, parts
from indexer.store.catalog import FileRow
from indexer.store.database import Database
from indexer.store.schema import pictures
from indexer.sync.extraction import extract
from indexer.sync.report import IndexReport, Problem
from indexer.workers.messages import Described, Failed, Outcome, Task


def _digest_of(path: str) -> bytes | None:
    try:
        return read_source(path).digest
    except (OSError, LookalikeError):
        return None


class Run:
    """The caller holds the writer's lock."""

    def __init__(self, database: Database, task: Task, found: Survey, ray: str | None = None) -> None:
        self._database, self._task, self._found, self._ray = database, task, found, ray
        self.report = IndexReport()
        # What changed files held before.
        self._earlier: dict[str, int] = {}
        # Known files that are gone, and whether each held a picture.
        self._gone: dict[str, bool] = {}

    def synchronise(self, tops: Sequence[str]) -> IndexReport:
        changed = self._compare(tops)
        fresh, twins = self._recognise(changed)
        extract(self._task, fresh, self._save, self._ray)
        fresh, twins = self._recognise(twins)
        extract(self._task, fresh + twins, self._save, self._ray)
        # Last of all, so that an interrupted run still knows the pictures that have moved.
        with self._database.writing() as connection:
            catalog.forget_files(connection, list(self._gone))
            catalog.sweep(connection)
        self.report.removed = sum(self._gone.values())
        self.report.failed.sort(key=lambda problem: problem.path)
        return self.report

    def _compare(self, tops: Sequence[str]) -> list[str]:
        found, report, changed = self._found, self.report, dict(self._found.stamps)
        with self._database.reading() as connection:
            for top in tops:
                for path, stamp, picture, failure in catalog.files_under(connection, top):
                    if path not in changed:
                        if found.saw(path):
                            self._gone[path] = picture is not None
                    elif changed[path] != stamp:
                        if picture is not None:
                            self._earlier[path] = picture
                    else:
                        del changed[path]
                        if picture is None:
                            report.failed.append(Problem(path, failure))
                        else:
                            report.unchanged += 1
            report.offline = [
                Problem(path, reason)
                for path, reason in sorted(found.unseen.items())
                if os.path.isdir(path)
                or any(row.path not in self._gone for row in catalog.files_under(connection, path))
            ]
        return list(changed)

    def _recognise(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """Links files whose content is known. Returns those to describe, and their copies."""
        sizes = {path: size_in(self._found.stamps[path]) for path in paths}
        counts = Counter(sizes.values())
        with self._database.reading() as connection:
            shared = catalog.known_sizes(connection, counts) | {size for size, count in counts.items() if count > 1}
        # A file with a size of its own is new for certain, and is read only once.
        fresh = {path: None for path in paths if sizes[path] not in shared}
        seen, twins = set(), []
        with ThreadPoolExecutor(4) as pool, progress_bar("Comparing", len(paths) - len(fresh)) as advance:
            for batch in batched([path for path in paths if path not in fresh], 100):
                digests = dict(zip(batch, pool.map(_digest_of, batch)))
                with self._database.reading() as connection:
                    ids = catalog.ids_of_digests(connection, filter(None, digests.values()))
                self._link({path: ids[digest] for path, digest in digests.items() if digest in ids})
                for path, digest in digests.items():
                    if digest in seen:
                        twins.append(path)
                    elif digest not in ids:
                        fresh[path] = None
                        seen |= {digest} - {None}
                advance(len(batch))
        return self._without_missing_decoders([path for path in paths if path in fresh]), twins

    def _without_missing_decoders(self, paths: list[str]) -> list[str]:
        """Such files are tried at every run, which must not cost the loading of a model."""
        usable, failures = [], []
        for path in paths:
            try:
                require_decoder(path)
                usable.append(path)
            except LookalikeError as error:
                failures.append(Failed(os.fsencode(path), str(error), passing=True))
        if failures:
            self._save(failures)
        return usable

    def _link(self, known: dict[str, int]) -> None:
        if not known:
            return
        with self._database.writing() as connection:
            homes, left = catalog.paths_of(connection, set(known.values())), []
            for path, picture in known.items():
                others = homes.setdefault(picture, [])
                if self._earlier.get(path) == picture:
                    self.report.unchanged += 1
                    continue
                old = next((other for other in others if other in self._gone or not os.path.exists(other)), None)
                if old:
                    others.remove(old)
                    left.append(old)
                    self._gone.pop(old, None)
                if old or not others:
                    self.report.moved += 1
                elif path in self._earlier:
                    self.report.updated += 1
                else:
                    self.report.unchanged += 1
                others.append(path)
            catalog.forget_files(connection, left)
            catalog.put_files(connection, [FileRow(path, self._found.stamps[path], known[path]) for path in known])

    def _save(self, outcomes: Sequence[Outcome]) -> None:
        report, stamps, rows = self.report, self._found.stamps, []
        described = [outcome for outcome in outcomes if isinstance(outcome, Described)]
        with self._database.writing() as connection:
            if described:
                columns = [column.name for column in pictures.c if column.name != "id"]
                facts = [{name: getattr(one, name) for name in columns} for one in described]
                connection.execute(pictures.insert().prefix_with("OR IGNORE"), facts)
            ids = catalog.ids_of_digests(connection, [one.digest for one in described])
            parts.put_parts(connection, self._task.recipe, {ids[one.digest]: one.parts for one in described})
            for outcome in outcomes:
                path = os.fsdecode(outcome.path)
                if isinstance(outcome, Described):
                    rows.append(FileRow(path, stamps[path], ids[outcome.digest]))
                    report.updated += path in self._earlier
                    report.added += path not in self._earlier
                    report.damaged += [Problem(path, outcome.damage)] if outcome.damage else []
                    continue
                report.failed.append(Problem(path, outcome.reason))
                if not outcome.passing:
                    rows.append(FileRow(path, stamps[path], None, outcome.reason))
                elif path not in self._earlier:  # A file that cannot be read just now keeps its picture.
                    rows.append(FileRow(path, "", None, outcome.reason))
            catalog.put_files(connection, rows)
