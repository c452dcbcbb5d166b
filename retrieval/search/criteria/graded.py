"""Criteria that give every picture a score, however badly it fits. So they also tell which are good matches."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.progress import advice
from indexer.store import listing
from indexer.store.database import Transaction
from indexer.store.vector_index import VectorIndex
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.scores import Scores

# Up to so many pictures are all graded. Of more, only a shortlist is.
MAX_GRADED_IN_FULL = 5000
SHORTLIST = 500


class Grades(NamedTuple):
    values: Array
    is_good: Array


class GradedCriterion(Criterion):
    def __init__(self, words: str, index: VectorIndex) -> None:
        self._words = words
        self._index = index
        self._good: set[int] = set()
        self._has_advised = False

    @abstractmethod
    def grade(self, connection: Transaction, rows: Array) -> Grades:
        """Exactly, for these rows of the index."""

    @abstractmethod
    def shortlist(self) -> Array:
        """Rows of the index among which the best are very likely to be."""

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        rows = np.arange(len(self._index)) if allowed is None else self._index.rows_of(allowed)
        scores = self._graded(connection, rows)
        self._advise(connection)
        return scores

    def ranking(self, connection: Transaction, allowed: Array | None) -> Callable[[int], Scores]:
        if len(self._index.ids if allowed is None else allowed) <= MAX_GRADED_IN_FULL:
            return self.scores(connection, allowed).best
        rows = np.unique(self.shortlist())
        # Only the first half is trusted: a picture that just missed the shortlist could beat those at its end.
        head = self._graded(connection, rows).best(len(rows) // 2).among(allowed)
        self._good.intersection_update(head.ids.tolist())
        everything = cache(lambda: self.scores(connection, allowed))

        def best(count: int) -> Scores:
            if count > len(head.ids):
                return everything().best(count)
            self._advise(connection)
            return head.best(count)

        return best

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        return {"weak": picture not in self._good}

    def _graded(self, connection: Transaction, rows: Array) -> Scores:
        ids = self._index.ids[rows]
        grades = self.grade(connection, rows)
        self._good.update(ids[grades.is_good].tolist())
        return Scores(ids, grades.values)

    def _advise(self, connection: Transaction) -> None:
        if not self._has_advised and not listing.has_files(connection, [listing.of_pictures(self._good)]):
            advice.info("Nothing matches %r well: the results are only the nearest photos", self._words)
        self._has_advised = True


def nearest_rows(index: VectorIndex, query: Array) -> Array:
    _, (rows,) = index.nearest(query[None].astype(np.float32), SHORTLIST)
    return rows[rows >= 0]
