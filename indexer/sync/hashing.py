"""The digests of many files."""

import queue
import threading
import time
from collections.abc import Mapping

from indexer import stalls
from indexer.decode.source import read_source
from indexer.errors import LookalikeError

_THREADS = 4


class Hasher:
    """Its threads can be left behind, so a file that never answers holds up nothing for long."""

    def __init__(self) -> None:
        self.stalled: list[str] = []
        self._watch = stalls.Watch()

    def digests(self, sizes: Mapping[str, int]) -> dict[str, bytes | None]:
        """Of the files with these sizes. None for one that cannot be read; those that stall are left out."""
        waiting = list(sizes)[::-1]
        results: queue.SimpleQueue[tuple[str, bytes | None]] = queue.SimpleQueue()
        started: dict[str, float] = {}

        def work() -> None:
            while True:
                try:
                    path = waiting.pop()
                except IndexError:
                    return
                started[path] = time.monotonic()
                try:
                    results.put((path, read_source(path).digest))
                except (OSError, LookalikeError, MemoryError):
                    results.put((path, None))

        for _ in range(_THREADS):
            threading.Thread(target=work, daemon=True).start()
        found = {}
        pending = set(sizes)
        while pending:
            try:
                path, digest = results.get(timeout=0.25)
            except queue.Empty:
                for path in pending & set(started):
                    if self._watch.has_stalled(path, time.monotonic() - started[path], sizes[path]):
                        pending.remove(path)
                        self.stalled.append(path)
                        threading.Thread(target=work, daemon=True).start()
                continue
            if path in pending:
                pending.remove(path)
                found[path] = digest
        return {path: found[path] for path in sizes if path in found}
