"""What a filter is asked and what it answers, and several filters together."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.progress import log
from indexer.store import catalog, listing
from indexer.store.database import Transaction
from indexer.store.listing import Condition
from indexer.store.store import Store
from retrieval.filters.registry import DATE_FILTERS, FILTERS


class Selection(NamedTuple):
    """A file passes if it meets all three. A filter gives whichever suits it."""

    # Sorted picture ids, or None for all.
    ids: Array | None = None
    # For filters that tell the files of one picture apart.
    path_tests: tuple[Callable[[str], bool], ...] = ()
    # From `indexer.store.listing`. The store checks them all in one query.
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, ids: Iterable[int], *path_tests: Callable[[str], bool]) -> "Selection":
        return cls(np.unique(np.fromiter(ids, np.int64)), path_tests)

    @classmethod
    def where(cls, *conditions: Condition) -> "Selection":
        return cls(conditions=conditions)

    def admitted(self, paths: list[str]) -> list[str]:
        """Of the files of one picture among `ids`."""
        return [path for path in paths if all(test(path) for test in self.path_tests)]

    def narrowed(self, other: "Selection") -> "Selection":
        if self.ids is None or other.ids is None:
            ids = other.ids if self.ids is None else self.ids
        else:
            ids = np.intersect1d(self.ids, other.ids, assume_unique=True)
        return Selection(ids, self.path_tests + other.path_tests, self.conditions + other.conditions)

    def as_ids(self, store: Store) -> "Selection":
        """The same selection without conditions, as a ranking needs it."""
        if not self.conditions:
            return self
        with store.reading() as connection:
            ids = listing.pictures_meeting(connection, self.conditions)
            failing = listing.copies_failing(connection, self.conditions)
        return Selection(self.ids, self.path_tests).narrowed(Selection.of(ids, lambda path: path not in failing))

    def as_conditions(self, connection: Transaction) -> tuple[Condition, ...]:
        """The same selection as conditions alone, as a list needs it."""
        conditions = self.conditions
        if self.ids is not None:
            conditions += (listing.of_pictures(self.ids.tolist()),)
        if self.path_tests:
            paths = catalog.paths_of(connection, set(listing.pictures_meeting(connection, conditions)))
            conditions += (listing.at_paths(path for own in paths.values() for path in self.admitted(own)),)
        return conditions


class Request(NamedTuple):
    value: Any
    store: Store
    device: str
    earlier: Selection

    @property
    def among(self) -> Array | None:
        """The pictures that earlier filters have left, if any ran. A costly filter need look no further."""
        return self.earlier.as_ids(self.store).ids


def filtered(store: Store, device: str, given: Mapping[str, Any], start: Selection | None = None) -> Selection:
    """What passes all the filters that `given` names."""
    selection = start or Selection()
    for option in FILTERS:
        value = given.get(option.name)
        if value not in (None, ""):
            selection = selection.narrowed(option.load()(Request(value, store, device, selection)))
    return selection


def count_undated(store: Store, device: str, given: Mapping[str, Any]) -> int:
    """The pictures that a filter by date leaves out because none of their files has one."""
    if not any(given.get(name) for name in DATE_FILTERS):
        return 0
    others = {name: value for name, value in given.items() if name not in DATE_FILTERS}
    selection = filtered(store, device, others, Selection.where(listing.undated()))
    with store.reading() as connection:
        return listing.count_wholly_undated(connection, selection.as_conditions(connection))


def report_undated(store: Store, device: str, given: Mapping[str, Any]) -> None:
    count = count_undated(store, device, given)
    if count:
        log.info("The date filter left out %d undated %s", count, "photo" if count == 1 else "photos")


def selected(store: Store, device: str, given: Mapping[str, Any]) -> Selection:
    """The pictures and files that a search may return."""
    selection = filtered(store, device, given).as_ids(store)
    report_undated(store, device, given)
    return selection
