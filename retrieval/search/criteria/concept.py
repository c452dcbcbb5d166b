"""Search by deep attribute: from an everyday word to the ImageNet classes that it covers."""

import json
from difflib import get_close_matches
from functools import cache
from typing import Any

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.attributes import Attributes
from indexer.models.learned import FOLDER
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.scores import Scores, gathered

_PLURALS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("", "s"))


@cache
def vocabulary() -> dict[str, Any]:
    """`names` of the 1,000 classes, and the classes that each of the `words` covers."""
    return json.loads((FOLDER / "concepts.json").read_bytes())


def classes_of(concept: str) -> list[int]:
    words = vocabulary()["words"]
    word = " ".join(concept.lower().replace("_", " ").replace("-", " ").split())
    for ending, singular in _PLURALS:
        stem = word.removesuffix(ending) + singular
        if word.endswith(ending) and (classes := words.get(stem) or words.get(stem.replace(" ", ""))):
            return classes
    close = [part for part in word.split() if part in words] + get_close_matches(word[:40], words, 5, 0.6)
    suggestions = f"did you mean {', '.join(list(dict.fromkeys(close))[:5])}? " if close else ""
    raise LookalikeError(f"there is no concept {concept!r}: {suggestions}a search by text takes any words")


class Concept(Criterion):
    def __init__(self, concept: str, store: Store, describer: Describer) -> None:
        self._classes = classes_of(concept)
        self._attributes = store.features()[Attributes]

    def scores(self, connection: Transaction, allowed: Array | None) -> Scores:
        return gathered(
            Scores(ids, 1 - (1 - self._attributes.decode(blobs)[:, self._classes]).prod(axis=1))
            for ids, (blobs,) in stored.scan(connection, [self._attributes], 2048, allowed)
        )
