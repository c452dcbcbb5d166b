"""Search by deep attribute: from an everyday word to the ImageNet classes that it covers."""

import json
from difflib import get_close_matches
from functools import cache
from typing import Any

from sqlalchemy import Connection

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.attributes import unpack_strengths
from indexer.features.learned import FOLDER
from indexer.presets import Recipe
from indexer.store import parts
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


def concept_scores(connection: Connection, recipe: Recipe, concept: str, allowed: Array | None) -> Scores:
    classes = classes_of(concept)
    return gathered(
        Scores(ids, 1 - (1 - unpack_strengths(blobs[0])[:, classes]).prod(axis=1))
        for ids, blobs in parts.scan(connection, recipe, ["attributes"], 2048, allowed)
    )
