"""Features that are also kept in tables of their own, so that SQL can search them."""

from collections.abc import Callable, Mapping

from sqlalchemy import Connection

from indexer.store import metadata, words

# By feature name. Each gets new blobs by picture, in the transaction that stores them.
WRITERS: dict[str, Callable[[Connection, dict[int, bytes]], None]] = {
    "metadata": metadata.forget_details,
    "ocr": words.put_words,
}


def fill_derived_tables(connection: Connection, blobs: Mapping[int, Mapping[str, bytes]]) -> None:
    for name, write in WRITERS.items():
        prefix = f"{name}/"
        found = {
            picture: data for picture, by_key in blobs.items() for key, data in by_key.items() if key.startswith(prefix)
        }
        if found:
            write(connection, found)
