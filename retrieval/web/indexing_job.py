"""Runs `index` in the background, one run at a time, and says how far it is."""

import threading
from dataclasses import dataclass

from indexer.errors import LookalikeError, reason_of
from indexer.progress import log, reporting_progress
from indexer.sync.report import IndexReport
from retrieval.api.operations import Operations


@dataclass(frozen=True)
class JobState:
    running: bool = False
    title: str = ""
    done: int = 0
    total: int = 0
    report: IndexReport | None = None
    error: str | None = None


class IndexingJob:
    def __init__(self, collection: Operations) -> None:
        self._collection = collection
        self._starting = threading.Lock()
        self.state = JobState()

    def start(self, paths: list[str]) -> None:
        """With no path, refreshes every known folder."""
        with self._starting:
            if self.state.running:
                raise LookalikeError("photos are being indexed already: wait until that is done")
            self.state = JobState(running=True, title="Looking for photos")
        # A run that the server's end cuts short loses nothing: the next one goes on from there.
        threading.Thread(target=self._run, args=[paths], daemon=True).start()

    def _note_progress(self, title: str, done: int, total: int) -> None:
        self.state = JobState(running=True, title=title, done=done, total=total)

    def _run(self, paths: list[str]) -> None:
        try:
            with reporting_progress(self._note_progress):
                self.state = JobState(report=self._collection.index(paths))
        except LookalikeError as error:
            self.state = JobState(error=str(error))
        except Exception as error:  # Or the page would wait for ever.
            log.exception("Indexing failed")
            self.state = JobState(error=f"indexing failed: {reason_of(error)}")
