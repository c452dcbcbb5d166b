"""What a search asks of each of its criteria."""

from abc import ABC, abstractmethod
from typing import Any

from indexer.arrays import Array
from indexer.store.database import Transaction
from retrieval.search.scores import Scores


class Criterion(ABC):
    """One in the registry is made as `Kind(words, store, describer)`."""

    @abstractmethod
    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        """Of at least the allowed pictures, or of all. A picture that it leaves out is no hit."""

    def details(self, connection: Transaction, picture: int) -> dict[str, Any]:
        """Further fields of the picture's `Hit`."""
        return {}
