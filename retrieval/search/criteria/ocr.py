"""Search by the words that are written in a picture."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from indexer import boxes
from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.ocr import Ocr
from indexer.ocr.lines import Line
from indexer.ocr.terms import index_terms, is_number, misreadings, query_terms
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from indexer.store.words import pictures_with_any
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import Criterion, required_feature
from retrieval.search.scores import Scores

MAX_CHARACTERS = 300

# What a word counts for, by how it was found.
_EXACT = 1.0
_PREFIX = 0.8
_MISREAD = 0.6
# Shorter words, and numbers, are one character away from too many others.
_SHORTEST_FORGIVEN = 4
_SHORTEST_PREFIX = 3


class _Spelling(NamedTuple):
    """One way in which a word of the query may stand in the index."""

    terms: set[str]
    as_prefix: bool
    quality: float

    def occurs_in(self, terms: set[str]) -> bool:
        if self.as_prefix:
            return any(term.startswith(tuple(self.terms)) for term in terms)
        return not self.terms.isdisjoint(terms)


def _spellings(word: str, lenient: bool) -> list[_Spelling]:
    """The best first. With `lenient`, short words and numbers may be misread too."""
    spellings = [_Spelling({word}, False, _EXACT)]
    if len(word) >= _SHORTEST_PREFIX and not is_number(word):
        spellings.append(_Spelling({word}, True, _PREFIX))
    is_distinctive = len(word) >= _SHORTEST_FORGIVEN and not is_number(word)
    if is_distinctive or (lenient and len(word) >= _SHORTEST_PREFIX):
        spellings.append(_Spelling(misreadings(word), False, _MISREAD))
    return spellings


def _pictures_with_word(connection: Transaction, spellings: list[_Spelling]) -> Scores:
    found = [pictures_with_any(connection, spelling.terms, spelling.as_prefix) for spelling in spellings]
    qualities = np.repeat([spelling.quality for spelling in spellings], [len(ids) for ids in found])
    ids, first = np.unique(np.concatenate(found), return_index=True)
    return Scores(ids, qualities[first])


class WrittenWords(Criterion):
    """A hit holds every word. Its score is their mean quality."""

    def __init__(self, words: str, store: Store, describer: Describer) -> None:
        self._feature = required_feature(store, Ocr)
        if len(words) > MAX_CHARACTERS:
            raise LookalikeError(f"the words are longer than the limit of {MAX_CHARACTERS} characters")
        self._words = query_terms(words)
        if not self._words:
            raise LookalikeError("the text to search for holds no letters or digits")
        self._spellings = [_spellings(word, lenient=False) for word in self._words]

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        scores = self._matches(connection)
        if len(scores.ids) == 0 and len(self._words) > 1:
            self._spellings = [_spellings(word, lenient=True) for word in self._words]
            scores = self._matches(connection)
            # The other words vouch for a doubtful one, but only for one.
            one_misread = _EXACT - (_EXACT - _MISREAD) / len(self._words)
            scores = scores.take(np.flatnonzero(scores.values >= one_misread - 1e-6))
        return scores

    def _matches(self, connection: Transaction) -> Scores:
        by_word = [_pictures_with_word(connection, spellings) for spellings in self._spellings]
        ids = reduce(np.intersect1d, [scores.ids for scores in by_word])
        qualities = [scores.among(ids).values for scores in by_word]
        return Scores(ids, np.mean(qualities, axis=0))

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        """The line that holds most of the words."""
        blobs = stored.blobs_of(connection, self._feature, [picture])
        if picture not in blobs:
            return {}
        (lines,) = self._feature.decode([blobs[picture]])
        line = max(lines, key=self._quality_of)
        row = catalog.picture_rows(connection, [picture])[picture]
        return {"line": line.text, "box": boxes.in_pixels(np.array(line.box), row.width, row.height)}

    def _quality_of(self, line: Line) -> float:
        terms = index_terms(line.text)
        total = 0.0
        for spellings in self._spellings:
            total += next((spelling.quality for spelling in spellings if spelling.occurs_in(terms)), 0)
        return total
