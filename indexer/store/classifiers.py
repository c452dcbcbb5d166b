"""Classifiers and their labels."""

import json
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Integer, LargeBinary, Table, Text, literal, select

from indexer.arrays import batched
from indexer.store.catalog import is_present, where_in
from indexer.store.schema import metadata, pictures

classifiers = Table(
    "classifiers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("description", Text, nullable=False),
    # Empty until it is trained.
    Column("weights", LargeBinary, nullable=False),
    # CRC-32 of the description, then the weights.
    Column("checksum", Integer, nullable=False),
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

# The pictures whose labels were set one by one, and so exist nowhere but here.
corrections = Table(
    "corrections",
    metadata,
    Column("classifier", Text, ForeignKey("classifiers.name", ondelete="CASCADE"), primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    # JSON: the signs that a folder or table had given the picture before.
    Column("imported", Text, nullable=False),
    sqlite_with_rowid=False,
)

# For each picture's digest, a sign for each of its labels.
Labels = Mapping[bytes, Mapping[str, int]]


class StoredClassifier(NamedTuple):
    description: str
    weights: bytes
    checksum: int

    @property
    def is_intact(self) -> bool:
        return self.checksum == checksum_of(self.description, self.weights)


def checksum_of(description: str, weights: bytes) -> int:
    return zlib.crc32(weights, zlib.crc32(description.encode()))


def descriptions(connection: Connection) -> dict[str, str]:
    """JSON by name, sorted."""
    rows = connection.execute(select(classifiers.c.name, classifiers.c.description).order_by(classifiers.c.name))
    return {row.name: row.description for row in rows}


def read_classifier(connection: Connection, name: str) -> StoredClassifier | None:
    row = connection.execute(select(classifiers).where(classifiers.c.name == name)).first()
    return StoredClassifier(row.description, row.weights, row.checksum) if row else None


def write_classifier(connection: Connection, name: str, description: str, weights: bytes) -> None:
    """Replaces one of the same name, and keeps its labels."""
    row = {"description": description, "weights": weights, "checksum": checksum_of(description, weights)}
    if not connection.execute(classifiers.update().where(classifiers.c.name == name), row).rowcount:
        connection.execute(classifiers.insert(), {"name": name, **row})


def delete_classifier(connection: Connection, name: str) -> None:
    connection.execute(classifiers.delete().where(classifiers.c.name == name))


def read_labels(connection: Connection, name: str, digests: Iterable[bytes] | None = None) -> Labels:
    """Of the given pictures, or of all."""
    query = select(labels).where(labels.c.classifier == name)
    rows = connection.execute(query) if digests is None else where_in(connection, query, labels.c.digest, digests)
    stored: dict[bytes, dict[str, int]] = {}
    for row in rows:
        stored.setdefault(row.digest, {})[row.label] = row.sign
    return stored


def present_ids(connection: Connection, digests: Iterable[bytes]) -> dict[bytes, int]:
    """Without the pictures that no file holds."""
    query = select(pictures.c.digest, pictures.c.id).where(is_present())
    return {row.digest: row.id for row in where_in(connection, query, pictures.c.digest, digests)}


def _insert_labels(connection: Connection, name: str, given: Labels) -> None:
    rows = (
        {"classifier": name, "digest": digest, "label": label, "sign": sign}
        for digest, signs in given.items()
        for label, sign in signs.items()
    )
    for batch in batched(rows, 5000):
        connection.execute(labels.insert(), batch)


def _delete_rows(connection: Connection, table: Table, name: str, digests: Iterable[bytes]) -> None:
    for batch in batched(digests, 5000):
        connection.execute(table.delete().where(table.c.classifier == name, table.c.digest.in_(batch)))


def replace_labels(connection: Connection, name: str, given: Labels, overruled: Iterable[bytes]) -> None:
    """All of them. The `overruled` pictures count as corrected no more."""
    connection.execute(labels.delete().where(labels.c.classifier == name))
    _insert_labels(connection, name, given)
    _delete_rows(connection, corrections, name, overruled)


def correct_labels(connection: Connection, name: str, given: Labels) -> None:
    """Sets the labels of some pictures. A picture's first correction notes what they were."""
    before = read_labels(connection, name, given)
    rows = [{"classifier": name, "digest": digest, "imported": json.dumps(before.get(digest, {}))} for digest in given]
    if rows:
        connection.execute(corrections.insert().prefix_with("OR IGNORE"), rows)
    _delete_rows(connection, labels, name, given)
    _insert_labels(connection, name, given)


def read_corrections(connection: Connection, name: str) -> Labels:
    """For each corrected picture, the labels that it had before."""
    rows = connection.execute(select(corrections).where(corrections.c.classifier == name))
    return {row.digest: json.loads(row.imported) for row in rows}


def rename_label(connection: Connection, name: str, old: str, new: str) -> None:
    has_old_name = (labels.c.classifier == name) & (labels.c.label == old)
    connection.execute(labels.update().prefix_with("OR REPLACE").where(has_old_name), {"label": new})


def labelled_among(connection: Connection, digests: Iterable[bytes]) -> set[bytes]:
    return {row.digest for row in where_in(connection, select(labels.c.digest), labels.c.digest, digests)}


def pass_labels_on(connection: Connection, old: bytes, new: bytes, keep_old: bool) -> None:
    """To the same picture under another digest. Where that has labels of its own already, those stand."""
    decided: set[str] = set()
    for table in (labels, corrections):
        decided.update(connection.scalars(select(table.c.classifier).where(table.c.digest == new)))
    for table in (labels, corrections):
        others = [column for column in table.c if column.name != "digest"]
        passed = select(literal(new, LargeBinary), *others).where(
            table.c.digest == old, table.c.classifier.not_in(decided)
        )
        connection.execute(table.insert().from_select([table.c.digest, *others], passed))
        if not keep_old:
            connection.execute(table.delete().where(table.c.digest == old))
