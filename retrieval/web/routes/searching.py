"""Searching, reading the search field, and explaining a hit."""

from datetime import date
from functools import cache

import msgspec
from starlette.exceptions import HTTPException

from indexer.boxes import Box
from indexer.metadata.folding import folded
from retrieval.filters.registry import FILTERS
from retrieval.pictures import Picture
from retrieval.search.criteria.concept import classes_of, vocabulary
from retrieval.search.criteria.registry import CRITERIA
from retrieval.web.calls import Call, route
from retrieval.web.typed import Known, is_named_by, read_typed
from retrieval.web.why import explain_hit

_CRITERIA = [option.name for option in CRITERIA]
SEARCH_PARAMETERS = ["image", "box", "like", "unlike", *_CRITERIA]
_MAX_EXAMPLES = 50
_LONGEST_TYPED = 500
_NAMES_CONSIDERED = 5000
_LONGEST_CONCEPT = 3
_SHORTEST_CONCEPT_LETTERS = 3


def _box(call: Call) -> Box | None:
    if not call.text("box"):
        return None
    try:
        return msgspec.json.decode(f"[{call.text('box')}]", type=tuple[int, int, int, int])
    except msgspec.MsgspecError:
        raise HTTPException(400, "a box is four whole numbers: x,y,width,height") from None


def _min_score(call: Call) -> float | None:
    if not call.text("min_score"):
        return None
    try:
        return msgspec.json.decode(call.text("min_score"), type=float)
    except msgspec.MsgspecError:
        raise HTTPException(400, "min_score must be a number") from None


def search(call: Call) -> object:
    resolve = call.images.resolve
    if len(call.texts("like")) + len(call.texts("unlike")) > _MAX_EXAMPLES:
        raise HTTPException(400, f"a search takes at most {_MAX_EXAMPLES} examples")
    named_image = resolve(call.text("image")) if call.text("image") else None
    return call.collection.search(
        call.body or named_image,
        top=call.number("top", 10),
        box=_box(call),
        like=[resolve(name) for name in call.texts("like")],
        unlike=[resolve(name) for name in call.texts("unlike")],
        min_score=_min_score(call),
        copies=False,
        **call.given(["feature", "match", *_CRITERIA]),
        **call.filters(),
    )


def explain(call: Call) -> object:
    image = call.images.resolve(call.text("image"))
    other = call.images.resolve(call.text("other")) if call.text("other") else None
    return call.collection.explain(image, other, box=_box(call), top=call.number("top", 5))


def why(call: Call) -> object:
    hit = call.images.resolve(call.text("hit"))
    query_name = call.text("image") or call.text("like")
    query = call.images.resolve(query_name) if query_name else None
    words = list(call.given(["text", "concept"]).values())
    explanation = explain_hit(call.collection, hit, query, _box(call), words)
    return {**vars(explanation), "query": query_name or None}


def _concept_among(words: str) -> str | None:
    """The first of the longest phrases that name a kind of thing."""
    tokens = words.split()
    for length in range(min(len(tokens), _LONGEST_CONCEPT), 0, -1):
        for start in range(len(tokens) - length + 1):
            phrase = " ".join(tokens[start : start + length])
            if len(phrase) >= _SHORTEST_CONCEPT_LETTERS and classes_of(phrase):
                return phrase
    return None


def _readings(words: str, features: list[str]) -> dict[str, str]:
    """The criteria and filters under which plain words are worth trying, each with its value."""
    if not words:
        return {}
    readings = {"name": words}
    if "ocr" in features:
        readings["ocr"] = words
    if "text" in features:
        readings["text"] = words
    elif concept := _concept_among(words):
        readings["concept"] = concept
    return readings


def understand(call: Call) -> object:
    if len(call.text("q")) > _LONGEST_TYPED:
        raise HTTPException(400, f"a search takes at most {_LONGEST_TYPED} characters")
    features = call.collection.outline().added_features
    places = call.collection.places()
    known = Known(
        parameters=[*_CRITERIA, *(option.name for option in FILTERS)],
        places={folded(place.name): place.name for place in places},
        areas={folded(place.name) for place in places if place.kind != "town"},
        folders=cache(lambda: {folded(name): name for name in call.collection.folder_names()}),
        has_ocr="ocr" in features,
        today=date.today(),
    )
    terms, words = read_typed(call.text("q"), known)
    return {"terms": terms, "words": words, "readings": _readings(words, features)}


def named(call: Call) -> object:
    """Photos that plain words name. The filter `name` alone would find "cat" in "vacation"."""
    words = call.text("words")
    pictures: dict[int, Picture] = {}
    for file in call.collection.list(top=_NAMES_CONSIDERED, **{**call.filters(), "name": words}):
        if is_named_by(file.path, words):
            pictures.setdefault(file.id, file)
    return list(pictures.values())[: call.number("top", 10)]


def concepts(call: Call) -> object:
    return list(vocabulary()["words"])


ROUTES = (
    route("GET", "search", search),
    route("POST", "search", search),
    route("GET", "explain", explain),
    route("GET", "why", why),
    route("GET", "understand", understand),
    route("GET", "named", named),
    route("GET", "concepts", concepts),
)
