"""What a filter is asked and what it answers, and several filters together."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.store.store import Store
from retrieval.filters.registry import FILTERS


class Request(NamedTuple):
    value: Any
    store: Store
    device: str
    # What earlier filters have left, if any ran. A costly filter need look no further.
    among: Array | None


class Selection(NamedTuple):
    # Sorted picture ids, or None for all.
    ids: Array | None = None
    # For filters that tell the files of one picture apart: a file must pass each.
    path_tests: tuple[Callable[[str], bool], ...] = ()

    @classmethod
    def of(cls, ids: Iterable[int], *path_tests: Callable[[str], bool]) -> "Selection":
        return cls(np.unique(np.fromiter(ids, np.int64)), path_tests)

    def admitted(self, paths: list[str]) -> list[str]:
        """Of one picture's files."""
        return [path for path in paths if all(test(path) for test in self.path_tests)]

    def narrowed(self, other: "Selection") -> "Selection":
        if self.ids is None or other.ids is None:
            ids = other.ids if self.ids is None else self.ids
        else:
            ids = np.intersect1d(self.ids, other.ids, assume_unique=True)
        return Selection(ids, self.path_tests + other.path_tests)


def selected(store: Store, device: str, given: Mapping[str, Any]) -> Selection:
    """What passes all the filters that `given` names."""
    selection = Selection()
    for option in FILTERS:
        if value := given.get(option.name):
            selection = selection.narrowed(option.load()(Request(value, store, device, selection.ids)))
    return selection
