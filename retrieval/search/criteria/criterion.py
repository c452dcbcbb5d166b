"""What a search asks of each of its criteria."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.feature import Feature
from indexer.progress import log
from indexer.store import listing
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.search.scores import Scores

F = TypeVar("F", bound=Feature)


class Criterion(ABC):
    """One in the registry is made as `Kind(words, store, describer)`."""

    @abstractmethod
    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        """Of at least the allowed pictures, or of all. A picture that it leaves out is no hit."""

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        """Further fields of the picture's `Hit`."""
        return {}


class GradedCriterion(Criterion):
    """Ranks every picture, however badly it fits. So it also tells which are good matches."""

    def __init__(self, words: str, scores: Scores, is_good: Array) -> None:
        self._words = words
        self._scores = scores
        self._good = set(scores.ids[is_good].tolist())

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        good = self._good if allowed is None else self._good.intersection(allowed.tolist())
        if not good or not listing.has_files(connection, [listing.of_pictures(good)]):
            log.info("Nothing matches %r well: the results are only the nearest photos", self._words)
        return self._scores

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        return {"weak": picture not in self._good}


def required_feature(store: Store, kind: type[F]) -> F:
    """One that `index --with` adds."""
    feature = store.features().get(kind)
    name = kind.name
    if feature is None:
        raise LookalikeError(f"the collection has no {name} features: add them with lookalike index --with {name}")
    if not store.is_complete(feature):
        log.warning("Some photos may have no %s features yet, and are left out: lookalike index adds them", name)
    return feature
