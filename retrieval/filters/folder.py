"""Filters by the folder in which a file lies: by its path, or else by its name."""

import os

from indexer.errors import LookalikeError
from indexer.locations import spellings
from indexer.store import listing
from retrieval.filters.selection import Request, Selection


def select(request: Request) -> Selection:
    folder = os.fspath(request.value)
    conditions = [listing.under_any(spellings(folder))]
    if not os.path.isabs(folder):
        name = os.path.normpath(folder)
        conditions.append(listing.path_contains(f"{os.sep}{name}{os.sep}", below=""))
    with request.store.reading() as connection:
        for condition in conditions:
            if listing.has_files(connection, [condition]):
                return Selection.where(condition)
    raise LookalikeError(f"no indexed photo lies in {folder}: check the path or name, or index it first")
