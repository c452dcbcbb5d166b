"""Opens a collection's SQLite file, and hands out transactions."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, QueuePool, create_engine, select
from sqlalchemy.exc import DBAPIError

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.errors import LookalikeError
from indexer.presets import Recipe
from indexer.progress import log
from indexer.store import schema

T = TypeVar("T")
FILE_NAME = "collection.sqlite"
_APPLICATION_ID = int.from_bytes(b"LKLK")


class Settings(msgspec.Struct, frozen=True):
    recipe: Recipe
    text: bool = False
    # Some pictures may still lack their text embedding.
    text_pending: bool = False


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / FILE_NAME).exists():
            if folder.is_dir() and any(suffix_of(name) in IMAGE_SUFFIXES for name in os.listdir(folder)):
                raise LookalikeError(f"{folder} holds photos: give the collection a folder of its own")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        try:
            with self.reading() as connection:
                is_current = self._version(connection) == schema.format_version()
            if not is_current:
                self._create_or_migrate()
        except BaseException:
            self.close()
            raise

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.folder / FILE_NAME, 120, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8388608")
        return connection

    def _version(self, connection: Connection) -> int:
        application, version, tables = connection.exec_driver_sql(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).one()
        if tables and application != _APPLICATION_ID:
            raise LookalikeError(f"{self.folder / FILE_NAME} is not a Lookalike collection")
        if version > schema.format_version():
            raise LookalikeError(
                f"{self.folder} has format {version}, newer than this release's {schema.format_version()}: "
                "upgrade Lookalike to open it"
            )
        return version

    def _create_or_migrate(self) -> None:
        # SQLite does not wait its turn to change the journal mode.
        with self.locked("schema"):
            with self._transaction("PRAGMA page_size=2048") as connection:
                connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.writing() as connection:
                if version := self._version(connection):
                    for migrate in schema.MIGRATIONS[version - 1 :]:
                        migrate(connection)
                else:
                    schema.metadata.create_all(connection, checkfirst=False)
                    connection.exec_driver_sql(f"PRAGMA application_id={_APPLICATION_ID}")
                connection.exec_driver_sql(f"PRAGMA user_version={schema.format_version()}")

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except DBAPIError as error:
            if "malformed" in str(error.orig) or "not a database" in str(error.orig):
                advice = "restore it from a backup, or move the folder away and index again"
            else:
                advice = "check the free space and permissions there, then run again; finished work is kept"
            raise LookalikeError(f"{self.folder / FILE_NAME}: {error.orig}: {advice}") from error

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view, whatever a writer does meanwhile."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def locked(self, name: str = "writer") -> Iterator[None]:
        """Excludes other threads and processes. The system frees the lock when its holder dies."""
        from filelock import FileLock, Timeout

        lock, note = FileLock(self.folder / f"{name}.lock"), self.folder / f"{name}.holder"
        try:
            lock.acquire(timeout=0.5 if name == "writer" else -1)
        except Timeout:
            holder = note.read_text(errors="replace") if note.exists() else "another process"
            log.warning("Waiting for %s, which holds the collection", holder)
            lock.acquire()
        try:
            if name == "writer":
                command = " ".join([os.path.basename(sys.argv[0]), *sys.argv[1:4]])
                note.write_text(f"process {os.getpid()} ({command})", errors="replace")
            yield
        finally:
            lock.release()

    def close(self) -> None:
        self._engine.dispose()


def read_document(connection: Connection, name: str, kind: type[T]) -> T | None:
    body = connection.scalar(select(schema.documents.c.body).where(schema.documents.c.name == name))
    return None if body is None else msgspec.json.decode(body, type=kind)


def write_document(connection: Connection, name: str, document: object) -> None:
    row = {"name": name, "body": msgspec.json.encode(document)}
    connection.execute(schema.documents.insert().prefix_with("OR REPLACE"), row)
