"""Filters by words in the names of a file and of its folders."""

import os

from indexer.errors import LookalikeError
from indexer.store import catalog, listing
from indexer.store.database import Transaction
from indexer.store.listing import Condition
from retrieval.filters.selection import Request, Selection

MAX_CHARACTERS = 500


def above_the_roots(connection: Transaction) -> str:
    """The folders that all photos share, such as /home/anna, say nothing about any of them."""
    parents = [os.path.dirname(root) for root in catalog.known_roots(connection)]
    try:
        return os.path.commonpath(parents)
    except ValueError:  # No roots, or several Windows drives.
        return ""


def _condition(word: str, below: str) -> Condition:
    is_pattern = "*" in word or "?" in word
    return listing.name_matches(word, below) if is_pattern else listing.path_contains(word, below)


def select(request: Request) -> Selection:
    text = os.fspath(request.value)
    if len(text) > MAX_CHARACTERS:
        raise LookalikeError(f"the name is longer than the limit of {MAX_CHARACTERS} characters")
    with request.store.reading() as connection:
        below = above_the_roots(connection)
    return Selection.where(*(_condition(word, below) for word in text.split()))
