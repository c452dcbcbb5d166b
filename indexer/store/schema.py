"""The tables, and the steps from each older format to the next. docs/storage.md describes them."""

import os
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Connection, ForeignKey, Integer, LargeBinary, MetaData, Table, Text, TypeDecorator
from sqlalchemy import UniqueConstraint as Unique

# MIGRATIONS[0] takes format 1 to format 2, and so on. They run in one transaction, with the change of version.
MIGRATIONS: list[Callable[[Connection], None]] = []


def format_version() -> int:
    return 1 + len(MIGRATIONS)


class OsText(TypeDecorator[str]):
    """Stored as the system's bytes, because file names need not be valid UTF-8."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: bytes | None, dialect: Any) -> str | None:
        return None if value is None else os.fsdecode(value)


metadata = MetaData()

# JSON by name: the settings, and the manifest of each derived index.
documents = Table(
    "documents", metadata, Column("name", Text, primary_key=True), Column("body", LargeBinary, nullable=False)
)

roots = Table("roots", metadata, Column("path", OsText, primary_key=True), Column("excludes", Text, nullable=False))

mounts = Table("mounts", metadata, Column("path", OsText, primary_key=True))

pictures = Table(
    "pictures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("size", Integer, nullable=False, index=True),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("taken", Text, index=True),
    Column("damage", Text),
    sqlite_autoincrement=True,  # A freed id is never given to another picture.
)

# A file has a picture, or the reason why it has none.
files = Table(
    "files",
    metadata,
    Column("path", OsText, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("picture", ForeignKey("pictures.id"), index=True),
    Column("failure", OsText),
    sqlite_with_rowid=False,
)

# Pictures that lost a file. They stay until the run ends, since they may turn up at another path.
released = Table("released", metadata, Column("picture", Integer, primary_key=True))

features = Table(
    "features",
    metadata,
    Column("serial", Integer, primary_key=True),
    Column("picture", ForeignKey("pictures.id", ondelete="CASCADE"), nullable=False),
    Column("part", Text, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Unique("picture", "part"),
    sqlite_autoincrement=True,  # A derived index holds every row up to some serial.
)

classifiers = Table(
    "classifiers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("description", Text, nullable=False),
    Column("weights", LargeBinary, nullable=False),
)

# By digest, so that a label follows its picture wherever it goes.
labels = Table(
    "labels",
    metadata,
    Column("classifier", Text, ForeignKey("classifiers.name", ondelete="CASCADE"), primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("label", Text, primary_key=True),
    # 1: the label applies. 0: the picture counts neither for nor against it.
    Column("sign", Integer, nullable=False),
    sqlite_with_rowid=False,
)
