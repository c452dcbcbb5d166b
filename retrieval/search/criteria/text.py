"""Search by free text."""

import numpy as np

from indexer.arrays import Array
from indexer.features.text import Text, embed_text, nonsense_embedding
from indexer.store.database import Transaction
from indexer.store.store import Store
from indexer.store.vector_index import VectorIndex
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import required_feature
from retrieval.search.criteria.graded import GradedCriterion, Grades, nearest_rows

# A good match has a cosine this far above the one that the same photo has with meaningless text.
_GOOD_MARGIN = 0.05


def text_index(store: Store) -> VectorIndex:
    (space,) = required_feature(store, Text).spaces()
    return store.indexes.open(space)


class TextCriterion(GradedCriterion):
    def __init__(self, words: str, store: Store, describer: Describer) -> None:
        super().__init__(words, text_index(store))
        self._vector = embed_text(describer.engine, words)

    def grade(self, connection: Transaction, rows: Array) -> Grades:
        """Some pictures, documents above all, are near any text. The margin over nonsense discounts that."""
        queries = np.stack([self._vector, nonsense_embedding()], axis=1)
        cosines, with_nonsense = self._index.scores(queries, rows).T
        return Grades(cosines, cosines - with_nonsense >= _GOOD_MARGIN)

    def shortlist(self) -> Array:
        return nearest_rows(self._index, self._vector)
