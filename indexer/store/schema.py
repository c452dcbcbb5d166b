"""The tables of files, pictures and features. Other modules add theirs; docs/storage.md describes all."""

import os
from typing import Any

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text, TypeDecorator
from sqlalchemy import UniqueConstraint as Unique


class OsText(TypeDecorator[str]):
    """Stored as the system's bytes, because file names need not be valid UTF-8."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: bytes | None, dialect: Any) -> str | None:
        return None if value is None else os.fsdecode(value)


def picture_column(name: str, **options: Any) -> Column[int]:
    """Its row is deleted with the picture."""
    return Column(name, ForeignKey("pictures.id", ondelete="CASCADE"), **options)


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

# Where a picture's file was until `since`, in Unix seconds. Its features are kept for a while, in case it returns.
vanished = Table(
    "vanished",
    metadata,
    picture_column("picture", primary_key=True),
    Column("path", OsText, primary_key=True),
    Column("since", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# RAW files that show the same as the JPEG of their name, and so are not indexed. The stamp covers both files.
raw_pairs = Table(
    "raw_pairs",
    metadata,
    Column("path", OsText, primary_key=True),
    Column("stamp", Text, nullable=False),
    sqlite_with_rowid=False,
)

features = Table(
    "features",
    metadata,
    Column("serial", Integer, primary_key=True),
    picture_column("picture", nullable=False),
    # The key of the feature.
    Column("part", Text, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Unique("picture", "part"),
    sqlite_autoincrement=True,  # A derived index holds every row up to some serial.
)
