"""Opens files to inspect and compare them, and remembers what it found, so that each is done once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import lru_cache

import msgspec

from indexer.decode.source import Source, read_source
from indexer.errors import LookalikeError, UnreadableError, UnwritableError, reason_of
from indexer.parallel import parallel_map
from indexer.progress import log, progress_bar
from indexer.store import duplicates as tables
from indexer.store.store import Store
from retrieval.duplicates import comparison
from retrieval.duplicates.comparison import DIFFERENT, Decoded, Verdict, may_be_copies
from retrieval.duplicates.contents import Contents, read_contents
from retrieval.duplicates.files import Candidate
from retrieval.duplicates.lineage import Better
from retrieval.duplicates.sketches import sketch_of

# Raised whenever contents, sketches or verdicts would come out differently.
_VERSION = 1
_SECONDS_BETWEEN_SAVES = 5
_HELD_PICTURES = 3

Compare = Callable[[Candidate, Candidate], Verdict]


class Examiner:
    """Comparisons may run in many threads. A failure to read a file is never remembered."""

    def __init__(self, store: Store, ids: Collection[int]) -> None:
        self._store = store
        self.contents: dict[int, Contents] = {}
        self.sketches: dict[int, bytes] = {}
        self._verdicts: dict[tuple[int, int], Verdict] = {}
        self._unsaved: deque[tables.Inspection | tables.Comparison] = deque()
        self._last_save = time.monotonic()
        self._saving = threading.Lock()
        with store.reading() as connection:
            for inspection in tables.read_inspections(connection, ids, _VERSION):
                with suppress(msgspec.DecodeError):
                    self._learn(inspection)
            for row in tables.read_comparisons(connection, ids, _VERSION):
                self._verdicts[row.first, row.second] = Verdict(row.error, Better(row.better))

    def _learn(self, inspection: tables.Inspection) -> None:
        self.contents[inspection.picture] = msgspec.msgpack.decode(inspection.contents, type=Contents)
        if inspection.sketch:
            self.sketches[inspection.picture] = inspection.sketch

    def inspect(self, candidates: Iterable[Candidate], sketched: Collection[int]) -> None:
        """Fills `contents`, and `sketches` for the ids in `sketched`. Unreadable files get neither."""
        missing = [one for one in candidates if one.id not in (self.sketches if one.id in sketched else self.contents)]
        with progress_bar("Reading possible copies", len(missing)) as advance:
            for inspection in parallel_map(lambda one: _inspect(one, one.id in sketched), missing):
                if inspection:
                    self._learn(inspection)
                    self._unsaved.append(inspection)
                    self._save_if_due()
                advance(1)

    def comparer(self) -> Compare:
        """For one thread. It holds the last few pictures, since a keeper is compared with each of its copies."""
        decoded_of = lru_cache(_HELD_PICTURES)(self._decode)

        def compare(first: Candidate, second: Candidate) -> Verdict:
            if first.id > second.id:
                return compare(second, first).swapped()
            pair = (first.id, second.id)
            if pair not in self._verdicts:
                if not may_be_copies(self.contents[first.id], self.contents[second.id]):
                    return DIFFERENT
                try:
                    verdict = comparison.compare(decoded_of(first), decoded_of(second))
                except (LookalikeError, OSError) as error:
                    log.warning(
                        "%s was not compared with %s: %s", first.files[0].path, second.files[0].path, reason_of(error)
                    )
                    return DIFFERENT
                self._verdicts[pair] = verdict
                self._unsaved.append(tables.Comparison(*pair, verdict.error, int(verdict.better)))
                self._save_if_due()
            return self._verdicts[pair]

        return compare

    def _decode(self, candidate: Candidate) -> Decoded:
        return Decoded(_source_of(candidate), self.contents[candidate.id])

    def _save_if_due(self) -> None:
        if time.monotonic() > self._last_save + _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        """A collection that cannot be written to still gets its answer."""
        with self._saving:
            self._last_save = time.monotonic()
            rows = [self._unsaved.popleft() for _ in range(len(self._unsaved))]
        if not rows:
            return
        inspected = [row for row in rows if isinstance(row, tables.Inspection)]
        compared = [row for row in rows if isinstance(row, tables.Comparison)]
        with suppress(UnwritableError), self._store.writing() as connection:
            tables.put_inspections(connection, inspected, _VERSION)
            tables.put_comparisons(connection, compared, _VERSION)


def _source_of(candidate: Candidate) -> Source:
    source = read_source(candidate.files[0].path)
    if source.digest != candidate.digest:
        raise UnreadableError("it has changed since it was indexed")
    return source


def _inspect(candidate: Candidate, with_sketch: bool) -> tables.Inspection | None:
    try:
        source = _source_of(candidate)
        contents = read_contents(source)
        sketch = sketch_of(Decoded(source, contents).grey) if with_sketch else None
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has its own exceptions.
        log.warning("%s was not compared: %s", candidate.files[0].path, reason_of(error))
        return None
    return tables.Inspection(candidate.id, msgspec.msgpack.encode(contents), sketch)
