"""Filters by the folder in which a file lies."""

from indexer.errors import LookalikeError
from indexer.locations import is_within, spellings
from indexer.store import catalog
from retrieval.filters.selection import Request, Selection


def select(request: Request) -> Selection:
    folders = set(spellings(request.value))
    with request.store.reading() as connection:
        held = [row.picture for folder in folders for row in catalog.files_under(connection, folder) if row.picture]
    if not held:
        raise LookalikeError(f"no indexed photo lies in {request.value}: check the path, or index it first")
    return Selection.of(held, lambda path: is_within(path, folders))
