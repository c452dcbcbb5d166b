"""Search by free text."""

import numpy as np

from indexer.features.text import Text, embed_text, nonsense_embedding
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import GradedCriterion, required_feature
from retrieval.search.scores import Scores

# A good match has a cosine this far above the one that the same photo has with meaningless text.
_GOOD_MARGIN = 0.05
_BLOCK = 2048


class TextMatch:
    """How well each picture fits some words."""

    def __init__(self, words: str, store: Store, describer: Describer) -> None:
        feature = required_feature(store, Text)
        index = store.indexes.open(feature.spaces()[0])
        queries = np.stack([embed_text(describer.engine, words), nonsense_embedding()], axis=1)
        blocks = [index.vectors(slice(start, start + _BLOCK)) @ queries for start in range(0, len(index), _BLOCK)]
        cosines = np.concatenate([np.empty((0, 2), np.float32), *blocks])  # [pictures, the words and nonsense]
        self.ids = index.ids
        self.cosines = cosines[:, 0]
        # Some pictures, documents above all, are near any text. The margin discounts that.
        self.margins = cosines[:, 0] - cosines[:, 1]


class TextCriterion(GradedCriterion):
    def __init__(self, words: str, store: Store, describer: Describer) -> None:
        match = TextMatch(words, store, describer)
        super().__init__(words, Scores(match.ids, match.cosines), is_good=match.margins >= _GOOD_MARGIN)
