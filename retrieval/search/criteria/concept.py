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
from indexer.features.text import Text
from indexer.models.learned import FOLDER
from indexer.store import features as stored
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.search.criteria.criterion import GradedCriterion
from retrieval.search.criteria.text import TextMatch
from retrieval.search.scores import Scores, gathered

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


def _strengths(store: Store, classes: list[int]) -> Scores:
    """How surely one of the classes is seen."""
    attributes = store.features()[Attributes]
    blocks = []
    with store.reading() as connection:
        for ids, (blobs,) in stored.scan(connection, [attributes], 2048):
            none_seen = (1 - attributes.decode(blobs)[:, classes]).prod(axis=1)
            blocks.append(Scores(ids, 1 - none_seen))
    return gathered(blocks)


def _values_for(ids: Array, scores: Scores) -> Array:
    """0 for the pictures that have no score."""
    values = np.zeros(len(ids), np.float32)
    _, wanted, known = np.intersect1d(ids, scores.ids, return_indices=True)
    values[wanted] = scores.values[known]
    return values


def _by_text(concept: str, store: Store, describer: Describer) -> tuple[Scores, Array]:
    match = TextMatch(f"a photo of a {_plain(concept)}.", store, describer)
    logits = _MARGIN_WEIGHT * match.margins + _BIAS
    classes = classes_of(concept)
    if classes:
        logits += _ATTRIBUTE_WEIGHT * np.sqrt(_values_for(match.ids, _strengths(store, classes)))
    probabilities = 1 / (1 + np.exp(-logits))
    return Scores(match.ids, probabilities), probabilities >= _GOOD_PROBABILITY


def _by_expansion(concept: str, store: Store) -> tuple[Scores, Array]:
    """ImageNet has one horse, the sorrel, which brown cows resemble. Likeness to the best examples tells them apart."""
    classes = classes_of(concept)
    if not classes:
        raise _unknown(concept)
    index = store.indexes.open(store.features().space())
    strengths = _values_for(index.ids, _strengths(store, classes))
    examples = largest(strengths, _EXAMPLES)
    likeness = index.scores(unit(strengths[examples] @ index.vectors(examples))).clip(0, 1)
    # Where no photo shows the concept, likeness to the examples means little.
    confidence = strengths.max(initial=0)
    values = confidence * (1 - _ATTRIBUTE_SHARE) * likeness + _ATTRIBUTE_SHARE * strengths
    return Scores(index.ids, values), values >= _GOOD_EXPANDED_SCORE


class Concept(GradedCriterion):
    def __init__(self, concept: str, store: Store, describer: Describer) -> None:
        if not _plain(concept):
            raise LookalikeError("the concept to search for holds no words")
        text = store.features().get(Text)
        # While text features are incomplete, attributes reach more photos.
        if text is not None and (store.is_complete(text) or not classes_of(concept)):
            scores, is_good = _by_text(concept, store, describer)
        else:
            scores, is_good = _by_expansion(concept, store)
        super().__init__(concept, scores, is_good)
