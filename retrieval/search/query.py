"""Runs one query: picks the criteria, ranks, and turns pictures into hits."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from indexer import boxes
from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.orientation import Orientation
from indexer.features.pooling import Pooling
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import DescribedImage, Describer
from retrieval.filters.selection import Selection
from retrieval.images import ImageInput
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.criteria.registry import CRITERIA
from retrieval.search.results import Hit
from retrieval.search.scores import Scores, combined
from retrieval.search.similar import SimilarRanking, query_vector


@dataclass(frozen=True)
class Query:
    image: ImageInput | None = None
    box: Sequence[int] | None = None
    like: Sequence[ImageInput] = ()
    unlike: Sequence[ImageInput] = ()
    # By the name of each criterion in the registry.
    words: Mapping[str, str] = field(default_factory=dict)
    feature: str | Pooling | None = None


class Search:
    def __init__(self, store: Store, describer: Describer, query: Query) -> None:
        self._features = store.features()
        if query.box is not None and query.image is None:
            raise LookalikeError("a box needs the image that it is a part of")
        if query.image is None and not query.like and not query.words:
            raise LookalikeError("there is nothing to search for: give an image, a text or a concept")
        self._store = store
        self._query = query
        self._space = self._features.space(query.feature)
        wanted = list({one.key: one for one in [*self._features.of_preset, *self._space.features]}.values())
        images = ([] if query.image is None else [query.image]) + list(query.like)
        self._liked = [describer.describe(image, wanted) for image in images]
        self._disliked = [describer.describe(image, wanted) for image in query.unlike]
        self._wholes = self._liked[0 if query.box is None else 1 :]
        self._criteria = self._other_criteria(describer)
        if self._wholes or self._disliked:
            self._index = store.indexes.open(self._space)

    def _other_criteria(self, describer: Describer) -> list[Criterion]:
        """All but whole images."""
        query = self._query
        criteria: list[Criterion] = []
        if query.box is not None and query.image is not None:
            from retrieval.search.by_box import BoxCriterion

            criteria.append(BoxCriterion(self._features, describer, query.image, self._liked[0], query.box))
        for option in CRITERIA:
            if option.name in query.words:
                criteria.append(option.load()(query.words[option.name], self._store, describer))
        return criteria

    def _likeness(self, subjects: Sequence[DescribedImage]) -> Scores:
        return Scores(self._index.ids, self._index.scores(query_vector(self._index, self._space, subjects)))

    def _ranking(self, connection: Transaction, allowed: Array | None) -> Callable[[int], Scores]:
        """From a length to the start of the ranking."""
        if not self._criteria:
            vector = query_vector(self._index, self._space, self._wholes, self._disliked)
            only = self._wholes[0] if len(self._wholes) == 1 and not self._disliked else None
            similar = SimilarRanking(connection, self._index, self._space, vector, only)
            return lambda count: similar.best(count, allowed)
        if len(self._criteria) == 1 and not self._wholes and not self._disliked:
            return self._criteria[0].scores(connection, allowed).among(allowed).best
        # Criteria are scaled on the whole collection, so that a filter changes no score.
        wanted = [criterion.scores(connection, None) for criterion in self._criteria]
        wanted += [self._likeness(self._wholes)] if self._wholes else []
        return combined(wanted, self._likeness(self._disliked) if self._disliked else None).among(allowed).best

    def hits(self, top: int, selection: Selection, copies: bool) -> list[Hit]:
        allowed = selection.ids
        with self._store.reading() as connection:
            ranking, count = self._ranking(connection, allowed), top + len(self._liked) + len(self._disliked)
            while True:
                scores = ranking(count)
                found = self._files_of(connection, scores, selection, copies)
                if len(found) >= top or len(scores.ids) < count:
                    break
                count *= 4
            name = self._liked[0].name if self._liked else next(iter(self._query.words.values()))
            hits = []
            for rank, (at, path) in enumerate(found[:top], 1):
                picture, score = int(scores.ids[at]), round(min(float(scores.values[at]), 1.0), 6)
                box = None if scores.boxes is None else self._shown_box(connection, picture, scores.boxes[at])
                details: dict[str, Any] = {"box": box}
                for criterion in self._criteria:
                    details.update(criterion.details(connection, picture))
                hits.append(Hit(name, rank, path, score, picture, **details))
        return hits

    def _files_of(
        self, connection: Transaction, scores: Scores, selection: Selection, copies: bool
    ) -> list[tuple[int, str]]:
        """Positions in the ranking, with a path each. The files that the query was made of are left out."""
        paths, asked = catalog.paths_of(connection, scores.ids.tolist()), [*self._liked, *self._disliked]
        own_names, own_pictures = {subject.name for subject in asked}, {subject.picture for subject in asked}
        own_files = {os.path.realpath(name) for name in own_names}
        found = []
        for at, picture in enumerate(scores.ids.tolist()):
            admitted = [path for path in selection.admitted(paths.get(picture, [])) if path not in own_names]
            if picture in own_pictures:
                is_hidden = not copies and not own_names.isdisjoint(paths.get(picture, []))
                admitted = [] if is_hidden else [path for path in admitted if os.path.realpath(path) not in own_files]
            found += [(at, path) for path in admitted[: None if copies else 1]]
        return found

    def _shown_box(self, connection: Transaction, picture: int, box: Array) -> boxes.Box:
        row = catalog.picture_rows(connection, [picture])[picture]
        orientation = self._features[Orientation]
        (turns,) = orientation.decode([stored.blobs_of(connection, orientation, [picture])[picture]])
        return boxes.in_pixels(boxes.turned(box, -turns), row.width, row.height)
