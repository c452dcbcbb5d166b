"""Classifiers and their labels."""

import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Integer, LargeBinary, Table, Text, literal, select

from indexer.store.catalog import where_in
from indexer.store.schema import metadata

classifiers = Table(
    "classifiers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("description", Text, nullable=False),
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


def read_labels(connection: Connection, name: str) -> Labels:
    stored: dict[bytes, dict[str, int]] = {}
    for row in connection.execute(select(labels).where(labels.c.classifier == name)):
        stored.setdefault(row.digest, {})[row.label] = row.sign
    return stored


def write_classifier(connection: Connection, name: str, description: str, weights: bytes, given: Labels) -> None:
    """Replaces one of the same name."""
    delete_classifier(connection, name)
    row = {"name": name, "description": description, "weights": weights, "checksum": checksum_of(description, weights)}
    connection.execute(classifiers.insert(), row)
    rows = [
        {"classifier": name, "digest": digest, "label": label, "sign": sign}
        for digest, signs in given.items()
        for label, sign in signs.items()
    ]
    connection.execute(labels.insert(), rows)


def delete_classifier(connection: Connection, name: str) -> None:
    connection.execute(classifiers.delete().where(classifiers.c.name == name))


def labelled_among(connection: Connection, digests: Iterable[bytes]) -> set[bytes]:
    return {row.digest for row in where_in(connection, select(labels.c.digest), labels.c.digest, digests)}


def pass_labels_on(connection: Connection, old: bytes, new: bytes, keep_old: bool) -> None:
    """To the same picture under another digest. Where that has labels of its own already, those stand."""
    decided = select(labels.c.classifier).where(labels.c.digest == new)
    passed = select(labels.c.classifier, literal(new, LargeBinary), labels.c.label, labels.c.sign).where(
        labels.c.digest == old, labels.c.classifier.not_in(decided)
    )
    connection.execute(labels.insert().from_select(["classifier", "digest", "label", "sign"], passed))
    if not keep_old:
        connection.execute(labels.delete().where(labels.c.digest == old))
