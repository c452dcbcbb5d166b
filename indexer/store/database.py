"""Opens a collection's SQLite file, and hands out transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.errors import DamageError, LookalikeError, UnwritableError
from indexer.store import connections
from indexer.store.locks import locked

# The version that this release writes; see migrations.py.
FORMAT = 2
FILE_NAME = "collection.sqlite"
_APPLICATION_ID = int.from_bytes(b"LKLK")

# Outside this package it is only passed on, to the functions here that take a connection.
Transaction = Connection


class Database:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.is_writable = True
        self._engine = create_engine(
            "sqlite://", creator=lambda: connections.connect(file), poolclass=QueuePool, max_overflow=-1
        )
        self.cleanup = ExitStack()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if isinstance(connection.connection.dbapi_connection, connections.Snapshot):
                    connection.detach()
                connection.exec_driver_sql(opening)
                yield connection
        except DBAPIError as error:
            raise connections.explained(error.orig or error, self.file) from error

    def reading(self) -> AbstractContextManager[Transaction]:
        """One consistent view, whatever a writer does meanwhile."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Transaction]:
        if not self.is_writable:
            raise UnwritableError(
                "the collection is read-only, or its disk is full: check its permissions and free space"
            )
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()
        self.cleanup.close()

    def faults(self) -> list[str]:
        """What SQLite finds wrong with its own file."""
        with self.reading() as connection:
            found = [fault for (fault,) in connection.exec_driver_sql("PRAGMA integrity_check(5)") if fault != "ok"]
            orphans = connection.exec_driver_sql("PRAGMA foreign_key_check")
            return found + [f"{row[0]} refers to a missing row" for row in orphans]

    def version(self, connection: Connection) -> int:
        application, version, tables = connection.exec_driver_sql(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).one()
        if not tables:
            raise _emptied(self.file)
        if application != _APPLICATION_ID or version < 1:
            raise LookalikeError(f"{self.file} is not a Lookalike collection")
        if version > FORMAT:
            raise LookalikeError(
                f"{self.file.parent} has format {version}, newer than this release's {FORMAT}: "
                "upgrade Lookalike to open it"
            )
        return version

    def create_tables(self) -> None:
        from indexer.store.migrations import create_tables

        with self._transaction("PRAGMA page_size=2048") as connection:
            connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.writing() as connection:
            create_tables(connection)
            connection.exec_driver_sql(f"PRAGMA application_id={_APPLICATION_ID}")
            connection.exec_driver_sql(f"PRAGMA user_version={FORMAT}")

    def migrate(self) -> None:
        """All or nothing."""
        from indexer.store.migrations import MIGRATIONS

        with self.writing() as connection:
            for step in MIGRATIONS[self.version(connection) - 1 :]:
                step(connection)
            connection.exec_driver_sql(f"PRAGMA user_version={FORMAT}")


def _emptied(file: Path) -> DamageError:
    return DamageError(f"{file} is empty: restore it from a backup, or delete that file and index again")


def _create(file: Path) -> None:
    """The file appears whole, so an empty one is always a damaged one."""
    folder = file.parent
    if folder.is_dir() and any(suffix_of(name) in IMAGE_SUFFIXES for name in os.listdir(folder)):
        raise LookalikeError(f"{folder} holds photos: give the collection a folder of its own")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder, "schema"):
        if file.exists():
            return
        for leftover in [*folder.glob("draft.sqlite*"), *folder.glob(f"{FILE_NAME}-*")]:
            leftover.unlink()
        with closing(Database(folder / "draft.sqlite")) as draft:
            draft.create_tables()
        draft.file.replace(file)


def _migrated_copy(file: Path) -> Database:
    """Of an older collection that cannot be changed where it lies."""
    import tempfile

    scratch = tempfile.TemporaryDirectory(prefix="lookalike-")
    copy = Database(Path(scratch.name, FILE_NAME))
    copy.cleanup.enter_context(scratch)
    try:
        with closing(connections.connect(file)) as source, closing(connections.connect(copy.file)) as target:
            source.backup(target)
        copy.migrate()
    except sqlite3.Error as error:
        raise connections.explained(error, copy.file) from error
    copy.is_writable = False
    return copy


def open_database(folder: Path) -> Database:
    """Creates it, or brings it up to this release's format, if need be."""
    file = folder / FILE_NAME
    if not file.exists():
        _create(file)
    if not file.stat().st_size:  # SQLite would take it for a new one, and delete its log.
        raise _emptied(file)
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(Database(file)))
        with database.reading() as connection:
            is_current = database.version(connection) == FORMAT
        if not is_current:
            try:
                with locked(folder, "writer"):
                    database.migrate()
            except UnwritableError:
                return _migrated_copy(file)
        on_failure.pop_all()
    return database
