"""Connects to SQLite, and puts its errors into words."""

import sqlite3
import sys
from pathlib import Path

from indexer.errors import DamageError, LookalikeError, UnwritableError

_WAIT_SECONDS = 120
_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Snapshot(sqlite3.Connection):
    """Reads without writing a byte. It would not notice a writer, so it serves one transaction only."""


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def connect(file: Path) -> sqlite3.Connection:
    """Even reading needs a file beside the write-ahead log. Where that cannot be made, this gives a `Snapshot`."""
    connection = sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8388608")
    except sqlite3.Error as error:
        connection.close()
        if _code(error) not in _UNWRITABLE:
            raise
        return _snapshot(file)
    return connection


def _snapshot(file: Path) -> Snapshot:
    log = file.with_name(f"{file.name}-wal")
    if log.exists() and log.stat().st_size:
        options = f"mode=ro&vfs={'win32' if sys.platform == 'win32' else 'unix'}-none"
    else:
        options = "immutable=1"
    address = f"{file.absolute().as_uri()}?{options}"
    connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False, factory=Snapshot)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # Keeps the log's index in memory.
    return connection


def explained(error: BaseException, file: Path) -> LookalikeError:
    if _code(error) in _DAMAGED:
        return DamageError(f"{file}: {error}: restore it from a backup, or move the folder away and index again")
    kind = UnwritableError if _code(error) in _UNWRITABLE else LookalikeError
    return kind(f"{file}: {error}: check the free space and permissions there, then run again; finished work is kept")
