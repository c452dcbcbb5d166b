"""The words that are written in pictures, in SQLite's full-text index. It follows from the stored `ocr` features."""

from collections.abc import Iterable, Mapping

import numpy as np
from sqlalchemy import DDL, Connection, event

from indexer.arrays import Array
from indexer.features.ocr import Ocr
from indexer.ocr.terms import index_terms
from indexer.store.schema import metadata

# The row id is the picture's. Terms arrive ready-made, so the tokenizer only splits at spaces.
_TABLE = """
    CREATE VIRTUAL TABLE IF NOT EXISTS written_words
    USING fts5(terms, tokenize = "ascii tokenchars '.'", detail = none, columnsize = 0)
"""
_TRIGGER = """
    CREATE TRIGGER IF NOT EXISTS forget_written_words AFTER DELETE ON pictures
    BEGIN DELETE FROM written_words WHERE rowid = old.id; END
"""
event.listen(metadata, "after_create", DDL(_TABLE))
event.listen(metadata, "after_create", DDL(_TRIGGER))


def put_words(connection: Connection, blobs: Mapping[int, bytes]) -> None:
    for picture, lines in zip(blobs, Ocr().decode(list(blobs.values()))):
        terms = {term for line in lines for term in index_terms(line.text)}
        connection.exec_driver_sql("DELETE FROM written_words WHERE rowid = ?", (picture,))
        if terms:
            row = (picture, " ".join(sorted(terms)))
            connection.exec_driver_sql("INSERT INTO written_words (rowid, terms) VALUES (?, ?)", row)


def pictures_with_any(connection: Connection, terms: Iterable[str], as_prefix: bool = False) -> Array:
    """Sorted. Terms hold only letters, digits and points, so quotes make them literal."""
    ending = "*" if as_prefix else ""
    expression = " OR ".join(f'"{term}"{ending}' for term in terms)
    query = "SELECT rowid FROM written_words WHERE written_words MATCH ? ORDER BY rowid"
    return np.array(connection.exec_driver_sql(query, (expression,)).scalars().all(), np.int64)
