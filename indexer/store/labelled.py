"""Remembers which pictures a classifier has given a label, so that a filter need not ask it about each again."""

import msgspec
import numpy as np
from sqlalchemy import Connection, select

from indexer.arrays import Array
from indexer.digests import short_digest
from indexer.errors import DamageError
from indexer.store.classifiers import classifiers
from indexer.store.documents import delete_document, document_names, read_document, write_document
from indexer.store.features import last_serial
from indexer.store.schema import features, vanished

_PREFIX = "labelled/"


class Moment(msgspec.Struct):
    """What the classifier had not seen at some time: later features, and absent pictures."""

    serial: int
    absent: list[int]


class Labelled(msgspec.Struct):
    moment: Moment
    # One bit for each picture id.
    bits: bytes

    @classmethod
    def of(cls, moment: Moment, ids: Array) -> "Labelled":
        is_member = np.zeros(ids.max(initial=0) + 1, bool)
        is_member[ids] = True
        return cls(moment, np.packbits(is_member).tobytes())

    @property
    def ids(self) -> Array:
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.bits, np.uint8)))


def current_moment(connection: Connection) -> Moment:
    absent = connection.scalars(select(vanished.c.picture).distinct().order_by(vanished.c.picture))
    return Moment(last_serial(connection), list(absent))


def pictures_changed(connection: Connection, earlier: Moment) -> Array:
    """Those that have gained features or may have come back."""
    gained = connection.scalars(select(features.c.picture).where(features.c.serial > earlier.serial)).all()
    return np.unique(np.array([*gained, *earlier.absent], np.int64))


def generation(connection: Connection, features_key: str) -> str:
    """Changes whenever any classifier does, or the features that they read."""
    rows = connection.execute(select(classifiers.c.name, classifiers.c.checksum).order_by(classifiers.c.name))
    return short_digest(features_key, [list(row) for row in rows])


def _name(generation: str, label: str) -> str:
    return f"{_PREFIX}{generation}/{label!a}"


def read_labelled(connection: Connection, generation: str, label: str) -> Labelled | None:
    try:
        return read_document(connection, _name(generation, label), Labelled)
    except DamageError:
        return None


def write_labelled(connection: Connection, generation: str, label: str, labelled: Labelled) -> None:
    for name in document_names(connection, _PREFIX):
        if not name.startswith(_PREFIX + generation):
            delete_document(connection, name)
    write_document(connection, _name(generation, label), labelled)
