"""Search for a kind of thing, by the best evidence that the collection has.

Deep attributes know the ImageNet classes, and the everyday words that cover them. Text features know any word.
"""

import json
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from indexer.arrays import Array, largest, unit
from indexer.errors import LookalikeError
from indexer.features.attributes import Attributes
from indexer.features.text import Text, embed_text, nonsense_embedding
from indexer.features.top_classes import rough_strengths, top_classes_space
from indexer.models.learned import FOLDER
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.search.criteria import graded
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.criteria.graded import GradedCriterion, Grades, nearest_rows
from retrieval.search.criteria.text import text_index

# An ending, and what takes its place in the word that the vocabulary lists.
_PLURALS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("", "s"))

# A logistic regression on the text margin and the root of the attribute, fitted on VOC photos.
_MARGIN_WEIGHT = 65.5
_ATTRIBUTE_WEIGHT = 0.7
_BIAS = -2.1
_GOOD_PROBABILITY = 0.75

# Query expansion, without text features: the photos that show the attribute best stand for the concept.
_EXAMPLES = 20
_ATTRIBUTE_SHARE = 1 / 6
_GOOD_EXPANDED_SCORE = 0.2


@cache
def vocabulary() -> dict[str, Any]:
    """`names` of the 1,000 classes, and the classes that each of the `words` covers."""
    return json.loads((FOLDER / "concepts.json").read_bytes())


def _plain(concept: str) -> str:
    return " ".join(concept.lower().replace("_", " ").replace("-", " ").split())


def classes_of(concept: str) -> list[int]:
    """Empty for a word that covers no class."""
    words = vocabulary()["words"]
    word = _plain(concept)
    for ending, replacement in _PLURALS:
        if word.endswith(ending):
            stem = word.removesuffix(ending) + replacement
            classes = words.get(stem) or words.get(stem.replace(" ", ""))
            if classes:
                return classes
    return []


def _unknown(concept: str) -> LookalikeError:
    words = vocabulary()["words"]
    word = _plain(concept)
    close = [part for part in word.split() if part in words] + get_close_matches(word[:40], words, 3, 0.8)
    suggestions = f"did you mean {', '.join(dict.fromkeys(close))}? " if close else ""
    return LookalikeError(
        f"there is no concept {concept!r}: {suggestions}after lookalike index --with text, any word can be searched for"
    )


class _Attribute:
    """How surely pictures show one of the classes that a concept covers."""

    def __init__(self, store: Store, classes: list[int]) -> None:
        self.feature = store.features()[Attributes]
        self.classes = classes

    def strengths(self, connection: Transaction, ids: Array) -> Array:
        """0 for a picture that has no attributes."""
        by_picture: dict[int, float] = {}
        for found, (blobs,) in stored.scan(connection, [self.feature], 2048, ids if self.classes else ()):
            by_picture.update(zip(found.tolist(), self.feature.strength_of_any(blobs, self.classes).tolist()))
        return np.array([by_picture.get(picture, 0) for picture in ids.tolist()], np.float32)


class _ByText(GradedCriterion):
    def __init__(self, concept: str, store: Store, describer: Describer) -> None:
        super().__init__(concept, text_index(store))
        self._attribute = _Attribute(store, classes_of(concept))
        self._direction = embed_text(describer.engine, f"a photo of a {_plain(concept)}.") - nonsense_embedding()

    def grade(self, connection: Transaction, rows: Array) -> Grades:
        margins = self._index.scores(self._direction, rows)
        strengths = self._attribute.strengths(connection, self._index.ids[rows])
        logits = _MARGIN_WEIGHT * margins + _ATTRIBUTE_WEIGHT * np.sqrt(strengths) + _BIAS
        probabilities = 1 / (1 + np.exp(-logits))
        return Grades(probabilities, probabilities >= _GOOD_PROBABILITY)

    def shortlist(self) -> Array:
        return nearest_rows(self._index, self._direction)


class _ByExpansion(GradedCriterion):
    """ImageNet has one horse, the sorrel, which brown cows resemble. Likeness to the best examples tells them apart."""

    def __init__(self, concept: str, store: Store) -> None:
        super().__init__(concept, store.indexes.open(store.features().space()))
        self._attribute = _Attribute(store, classes_of(concept))
        self._likely_rows = self._rows_likely_to_show_it(store)
        with store.reading() as connection:
            strengths = self._attribute.strengths(connection, self._index.ids[self._likely_rows])
        examples = largest(strengths, _EXAMPLES)
        self._direction = unit(strengths[examples] @ self._index.vectors(self._likely_rows[examples]))
        # Where no photo shows the concept, likeness to the examples means little.
        self._confidence = strengths.max(initial=0)

    def _rows_likely_to_show_it(self, store: Store) -> Array:
        if len(self._index) <= graded.MAX_GRADED_IN_FULL:
            return np.arange(len(self._index))
        compact = store.indexes.open(top_classes_space(self._attribute.feature))
        strongest = largest(rough_strengths(compact.codes, self._attribute.classes), graded.SHORTLIST)
        return self._index.rows_of(compact.ids[strongest])

    def grade(self, connection: Transaction, rows: Array) -> Grades:
        likeness = self._index.scores(self._direction, rows).clip(0, 1)
        strengths = self._attribute.strengths(connection, self._index.ids[rows])
        values = self._confidence * (1 - _ATTRIBUTE_SHARE) * likeness + _ATTRIBUTE_SHARE * strengths
        return Grades(values, values >= _GOOD_EXPANDED_SCORE)

    def shortlist(self) -> Array:
        return np.concatenate([nearest_rows(self._index, self._direction), self._likely_rows])


def concept_criterion(concept: str, store: Store, describer: Describer) -> Criterion:
    if not _plain(concept):
        raise LookalikeError("the concept to search for holds no words")
    text = store.features().get(Text)
    is_attribute = bool(classes_of(concept))
    # While text features are incomplete, attributes reach more photos.
    if text is not None and (store.is_complete(text) or not is_attribute):
        return _ByText(concept, store, describer)
    if not is_attribute:
        raise _unknown(concept)
    return _ByExpansion(concept, store)
