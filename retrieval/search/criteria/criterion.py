"""What a search asks of each of its criteria."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.feature import Feature
from indexer.progress import log
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.search.scores import Scores

F = TypeVar("F", bound=Feature)


class Criterion(ABC):
    """One in the registry is made as `Kind(words, store, describer)`."""

    @abstractmethod
    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        """Of at least the allowed pictures, or of all. A picture that it leaves out is no hit."""

    def ranking(self, connection: Transaction, allowed: Array | None) -> Callable[[int], Scores]:
        """From a length to the start of the ranking. Asked in place of `scores` when it is the only criterion."""
        return self.scores(connection, allowed).among(allowed).best

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        """Further fields of the picture's `Hit`."""
        return {}


def required_feature(store: Store, kind: type[F]) -> F:
    """One that `index --with` adds."""
    feature = store.features().get(kind)
    name = kind.name
    if feature is None:
        raise LookalikeError(f"the collection has no {name} features: add them with lookalike index --with {name}")
    if not store.is_complete(feature):
        log.warning("Some photos may have no %s features yet, and are left out: lookalike index adds them", name)
    return feature
