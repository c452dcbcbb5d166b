"""Explains a hit by the search that found it: its image, its box and its words."""

from dataclasses import dataclass, field

from indexer.boxes import Box
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from retrieval.api.operations import Operations
from retrieval.search.criteria.concept import classes_of, vocabulary

_ATTRIBUTES_CONSIDERED = 50
_ABOUT_NAMES = "Names of things are the nearest of ImageNet's 1,000 classes."


@dataclass(frozen=True)
class Region:
    name: str
    score: float | None
    # In the hit, and in the query image if that shows it too.
    box: Box | None
    query_box: Box | None = None


@dataclass
class Explanation:
    match: str | None = None
    regions: list[Region] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _concept_region(collection: Operations, hit: int | Source, concept: str) -> Region | None:
    names = {vocabulary()["names"][number] for number in classes_of(concept)}
    for attribute in collection.explain(hit, top=_ATTRIBUTES_CONSIDERED):
        if attribute.name in names:
            return Region(f"“{concept}”", attribute.score, attribute.box)
    return None


def _add_words(explanation: Explanation, collection: Operations, hit: int | Source, words: str) -> None:
    try:
        if "text" in collection.outline().added_features:
            region: Region | None = Region(f"Most like “{words}”", None, collection.locate(hit, words))
        else:
            region = _concept_region(collection, hit, words)
    except LookalikeError as error:
        explanation.notes.append(f"The place of “{words}” cannot be shown: {error}.")
        return
    if region:
        explanation.regions.append(region)
    else:
        explanation.notes.append(f"No part of this photo clearly shows “{words}”.")


def _add_shared(
    explanation: Explanation, collection: Operations, hit: int | Source, query: int | Source, box: Box | None
) -> None:
    shared = collection.explain(query, hit, box=box)
    explanation.match = next((one.match for one in shared if one.match), "similar")
    for one in shared:
        is_geometric = one.match is not None
        explanation.regions.append(Region(one.name, None if is_geometric else one.score, one.other_box, one.box))
    if any(one.match is None for one in shared):
        explanation.notes.append(_ABOUT_NAMES)
    if not shared:
        explanation.notes.append("The two are alike as a whole, in colours, textures or layout.")


def explain_hit(
    collection: Operations, hit: int | Source, query: int | Source | None, box: Box | None, words: list[str]
) -> Explanation:
    explanation = Explanation()
    for phrase in words:
        _add_words(explanation, collection, hit, phrase)
    if query is not None:
        _add_shared(explanation, collection, hit, query, box)
    return explanation
