"""Locks on a collection, which exclude other threads and processes. The system frees one when its holder dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from indexer.errors import UnwritableError, reason_of
from indexer.progress import log


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Only the writer's lock is held for long, so only its holder is named to whoever waits."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / f"{name}.lock")
    note = folder / f"{name}.holder"
    try:
        lock.acquire(timeout=0.5 if name == "writer" else -1)
    except Timeout:
        holder = note.read_text(errors="replace") if note.exists() else ""
        log.warning("Waiting for %s, which holds the collection", holder or "another process")
        lock.acquire()
    except OSError as error:
        raise UnwritableError(
            f"cannot write in {folder} ({reason_of(error)}): check its permissions and free space"
        ) from error
    try:
        if name == "writer":
            command = " ".join([os.path.basename(sys.argv[0]), *sys.argv[1:4]])
            with suppress(OSError):
                note.write_text(f"process {os.getpid()} ({command})", errors="replace")
        yield
    finally:
        lock.release()
