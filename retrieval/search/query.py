"""Runs one query: picks the criteria, ranks, and turns pictures into hits."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features import boxes
from indexer.features.pooling import Pooling
from indexer.features.regions import turns_of
from indexer.progress import log
from indexer.store import catalog, parts
from indexer.store.database import Settings
from indexer.store.spaces import space_of, text_space
from retrieval.results import Hit
from retrieval.search.filters import Filters
from retrieval.search.scores import Scores, combined
from retrieval.search.similar import SimilarRanking, query_vector
from retrieval.session import Session
from retrieval.subject import ImageInput, Subject, subject_of

# Gives at least the scores of the allowed pictures.
Criterion = Callable[[Connection, Array | None], Scores]


@dataclass(frozen=True)
class Query:
    image: ImageInput | None = None
    box: Sequence[int] | None = None
    like: Sequence[ImageInput] = ()
    unlike: Sequence[ImageInput] = ()
    text: str | None = None
    concept: str | None = None
    feature: str | Pooling | None = None


class Search:
    def __init__(self, session: Session, settings: Settings, query: Query) -> None:
        if query.box is not None and query.image is None:
            raise LookalikeError("a box needs the image that it is a part of")
        if query.image is None and not query.like and query.text is None and query.concept is None:
            raise LookalikeError("there is nothing to search for: give an image, a text or a concept")
        self._session, self._settings, self._query, self._recipe = session, settings, query, settings.recipe
        self._space = space_of(self._recipe, query.feature)
        images = ([] if query.image is None else [query.image]) + list(query.like)
        self._liked = [subject_of(session, self._recipe, image) for image in images]
        self._disliked = [subject_of(session, self._recipe, image) for image in query.unlike]
        self._wholes = self._liked[0 if query.box is None else 1 :]
        self._criteria = self._other_criteria()
        if self._wholes or self._disliked:
            self._index = session.indexes.open(self._space)

    def _other_criteria(self) -> list[Criterion]:
        """All but whole images."""
        session, recipe, query = self._session, self._recipe, self._query
        criteria: list[Criterion] = []
        if query.box is not None and query.image is not None:
            from retrieval.search.by_box import box_scores, box_vector

            part = box_vector(session, recipe, query.image, self._liked[0], query.box)
            criteria.append(lambda connection, allowed: box_scores(connection, recipe, part, allowed))
        if (concept := query.concept) is not None:
            from retrieval.search.concepts import concept_scores

            criteria.append(lambda connection, allowed: concept_scores(connection, recipe, concept, allowed))
        if query.text is not None:
            from indexer.features.text import embed_text

            if not self._settings.text:
                raise LookalikeError("the collection has no text features: add them with lookalike index --with text")
            if self._settings.text_pending:
                log.warning("Some photos have no text features yet, and are left out: lookalike index adds them")
            words, index = embed_text(session.engine, query.text), session.indexes.open(text_space(recipe))
            criteria.append(lambda connection, allowed: Scores(index.ids, index.scores(words)))
        return criteria

    def _likeness(self, subjects: Sequence[Subject]) -> Scores:
        return Scores(self._index.ids, self._index.scores(query_vector(self._index, self._space, subjects)))

    def _ranking(self, connection: Connection, allowed: Array | None) -> Callable[[int], Scores]:
        """From a length to the start of the ranking."""
        if not self._criteria:
            vector = query_vector(self._index, self._space, self._wholes, self._disliked)
            only = self._wholes[0] if len(self._wholes) == 1 and not self._disliked else None
            similar = SimilarRanking(connection, self._index, self._space, vector, only)
            return lambda count: similar.best(count, allowed)
        if len(self._criteria) == 1 and not self._wholes and not self._disliked:
            return self._criteria[0](connection, allowed).among(allowed).best
        # Criteria are scaled on the whole collection, so that a filter changes no score.
        wanted = [criterion(connection, None) for criterion in self._criteria]
        wanted += [self._likeness(self._wholes)] if self._wholes else []
        return combined(wanted, self._likeness(self._disliked) if self._disliked else None).among(allowed).best

    def hits(self, top: int, filters: Filters, copies: bool) -> list[Hit]:
        allowed = filters.allowed(self._session)
        with self._session.database.reading() as connection:
            ranking, count = self._ranking(connection, allowed), top + len(self._liked) + len(self._disliked)
            while True:
                scores = ranking(count)
                found = self._files_of(connection, scores, filters, copies)
                if len(found) >= top or len(scores.ids) < count:
                    break
                count *= 4
            name = self._liked[0].name if self._liked else self._query.text or self._query.concept or ""
            hits = []
            for rank, (at, path) in enumerate(found[:top], 1):
                picture, score = int(scores.ids[at]), round(min(float(scores.values[at]), 1.0), 6)
                box = None if scores.boxes is None else self._shown_box(connection, picture, scores.boxes[at])
                hits.append(Hit(name, rank, path, score, picture, box))
        return hits

    def _files_of(
        self, connection: Connection, scores: Scores, filters: Filters, copies: bool
    ) -> list[tuple[int, str]]:
        """Positions in the ranking, with a path each. The files that the query was made of are left out."""
        paths, asked = catalog.paths_of(connection, scores.ids.tolist()), [*self._liked, *self._disliked]
        own_names, own_pictures = {subject.name for subject in asked}, {subject.picture for subject in asked}
        own_files = {os.path.realpath(name) for name in own_names}
        found = []
        for at, picture in enumerate(scores.ids.tolist()):
            admitted = [path for path in filters.admitted(paths.get(picture, [])) if path not in own_names]
            if picture in own_pictures:
                is_hidden = not copies and not own_names.isdisjoint(paths.get(picture, []))
                admitted = [] if is_hidden else [path for path in admitted if os.path.realpath(path) not in own_files]
            found += [(at, path) for path in admitted[: None if copies else 1]]
        return found

    def _shown_box(self, connection: Connection, picture: int, box: Array) -> boxes.Box:
        row = catalog.picture_rows(connection, [picture])[picture]
        turns = turns_of(parts.read_parts(connection, self._recipe, picture)["regions"])
        return boxes.in_pixels(boxes.turned(box, -turns), row.width, row.height)
