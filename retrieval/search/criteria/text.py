"""Search by free text."""

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.text import Text, embed_text
from indexer.progress import log
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.scores import Scores


class TextCriterion(Criterion):
    def __init__(self, words: str, store: Store, describer: Describer) -> None:
        feature = store.features().get(Text)
        if feature is None:
            raise LookalikeError("the collection has no text features: add them with lookalike index --with text")
        if not store.is_complete(feature):
            log.warning("Some photos may have no text features yet, and are left out: lookalike index adds them")
        self._vector = embed_text(describer.engine, words)
        self._index = store.indexes.open(feature.spaces()[0])

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        return Scores(self._index.ids, self._index.scores(self._vector))
