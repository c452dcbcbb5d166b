"""Explains a hit by the search that found it: its image, its box and its words."""

from dataclasses import dataclass, field

from indexer.boxes import Box
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from retrieval.api.operations import Operations
from retrieval.search.criteria.concept import classes_of

_ATTRIBUTES_CONSIDERED = 50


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
    wanted = set(classes_of(concept))
    for attribute in collection.explain(hit, top=_ATTRIBUTES_CONSIDERED):
        if wanted.intersection(classes_of(attribute.name)):
            return Region(f"“{concept}”", attribute.score, attribute.box)
    return None


def _lies_mostly_in(inner: Box, outer: Box) -> bool:
    x, y, width, height = inner
    outer_x, outer_y, outer_width, outer_height = outer
    across = min(x + width, outer_x + outer_width) - max(x, outer_x)
    down = min(y + height, outer_y + outer_height) - max(y, outer_y)
    return max(across, 0) * max(down, 0) >= width * height / 2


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
        if one.match:
            explanation.regions.append(Region(one.name, None, one.other_box, one.box))
        elif box is None or _lies_mostly_in(one.box, box):
            explanation.regions.append(Region(one.name, one.score, one.other_box, one.box))
    if not shared and box is None:
        explanation.notes.append("No single part stands out: the ranking compared the two as wholes.")


def explain_hit(
    collection: Operations, hit: int | Source, query: int | Source | None, box: Box | None, words: list[str]
) -> Explanation:
    explanation = Explanation()
    for phrase in words:
        _add_words(explanation, collection, hit, phrase)
    if query is not None:
        _add_shared(explanation, collection, hit, query, box)
    return explanation
