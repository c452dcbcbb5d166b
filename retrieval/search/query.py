"""Runs queries: picks the criteria, ranks, verifies, and turns pictures into hits."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from indexer.errors import LookalikeError
from indexer.features.local import LocalFeatures
from indexer.features.pooling import Pooling
from indexer.store import catalog
from indexer.store.database import Transaction
from indexer.store.store import Store
from indexer.store.vector_index import VectorIndex
from retrieval.describer import Describer
from retrieval.filters.selection import Selection
from retrieval.images import Located
from retrieval.options import check_top
from retrieval.search import verified
from retrieval.search.criteria.criterion import Criterion
from retrieval.search.criteria.registry import CRITERIA
from retrieval.search.results import Hit
from retrieval.search.scores import Scores, combined
from retrieval.search.similar import SimilarRanking, query_vector
from retrieval.search.subjects import Subject, Subjects
from retrieval.search.verified import Judge, Ranking
from retrieval.verification.pairs import stored_appearances
from retrieval.verification.verdicts import SCORE_BANDS, Verdict, is_at_least, score_for


@dataclass(frozen=True)
class Query:
    """All of a search but its main image, so that it can be asked of many."""

    top: int = 10
    box: Sequence[int] | None = None
    like: Sequence[Located] = ()
    unlike: Sequence[Located] = ()
    # By the name of each criterion in the registry.
    words: Mapping[str, str] = field(default_factory=dict)
    feature: str | Pooling | None = None
    match: str | None = None
    min_score: float | None = None
    # Whether each file of a picture is a hit of its own.
    copies: bool = True

    def __post_init__(self) -> None:
        check_top(self.top)
        if self.match is not None and self.match not in SCORE_BANDS:
            raise LookalikeError(f"there is no verdict {self.match!r}: choose copy or same")
        if self.min_score is not None and not -1 <= self.min_score <= 1:
            raise LookalikeError(f"scores are at most 1, so the least score cannot be {self.min_score}")


class _Found(NamedTuple):
    picture: int
    path: str
    score: float


class Search:
    """Prepares what the queries of a batch share. Many threads may ask it for hits."""

    def __init__(self, store: Store, describer: Describer, query: Query, selection: Selection) -> None:
        self._store = store
        self._query = query
        self._selection = selection
        self._features = store.features()
        self._space = self._features.space(query.feature)
        self._is_verified = query.feature is None and self._features.get(LocalFeatures) is not None
        self._index: VectorIndex | None = None
        self._opening = threading.Lock()
        self.subjects = Subjects(store, describer, self._features, self._space.features)
        self._liked = [self.subjects.one(place) for place in query.like]
        self._disliked = [self.subjects.one(place) for place in query.unlike]
        self._word_criteria: list[Criterion] = [
            option.load()(query.words[option.name], store, describer)
            for option in CRITERIA
            if option.name in query.words
        ]

    def hits(self, subject: Subject | None) -> list[Hit]:
        liked = [subject, *self._liked] if subject else self._liked
        box = None
        if subject and self._query.box is not None:
            from retrieval.search.by_box import BoxCriterion

            part, cut_out = self.subjects.part(subject, self._query.box)
            box = BoxCriterion(self._store, subject.image, cut_out, part)
        wholes = self._liked if box else liked
        criteria = [box, *self._word_criteria] if box else self._word_criteria
        if wholes or self._disliked:
            self._open_index()
        with self._store.reading() as connection:
            ranking, trust = self._first_stage(connection, wholes, criteria)
            verdicts: dict[int, Verdict] = {}
            if liked:
                judge = box or self._judge_of(liked[0], trust)
                own = None if box else liked[0].image.picture
                verdicts = self._verdicts(connection, ranking, judge, own)
                # With several criteria, the verdicts on the first image only label the hits.
                if len(liked) == 1 and not self._disliked and not self._word_criteria:
                    ranking = verified.by_verdicts(ranking, verdicts, judge)
            name = liked[0].image.name if liked else next(iter(self._query.words.values()))
            hits = []
            for rank, found in enumerate(self._best_files(connection, ranking, verdicts, liked), 1):
                details: dict[str, Any] = {}
                if liked:
                    details["match"] = verdicts[found.picture].match if found.picture in verdicts else "similar"
                for criterion in criteria:
                    details.update(criterion.details(connection, found.picture))
                hits.append(Hit(name, rank, found.path, found.score, found.picture, **details))
        return hits

    def _open_index(self) -> None:
        """Before a transaction begins, since a missing index is built then."""
        with self._opening:
            if self._index is None:
                self._index = self._store.indexes.open(self._space)

    def _likeness(self, subjects: Sequence[Subject]) -> Scores:
        assert self._index is not None
        vector = query_vector(self._index, self._space, [subject.image for subject in subjects])
        return Scores(self._index.ids, self._index.scores(vector))

    def _first_stage(
        self, connection: Transaction, wholes: list[Subject], criteria: list[Criterion]
    ) -> tuple[Ranking, float]:
        """The ranking before verification, and how far it is to be trusted."""
        allowed = self._selection.ids
        if not criteria:
            assert self._index is not None
            images = [subject.image for subject in wholes]
            vector = query_vector(self._index, self._space, images, [subject.image for subject in self._disliked])
            is_reranked = len(images) == 1 and not self._disliked and self._space.whitened
            similar = SimilarRanking(connection, self._index, vector, allowed, images[0] if is_reranked else None)
            return similar.best, similar.trust
        if len(criteria) == 1 and not wholes and not self._disliked:
            return criteria[0].ranking(connection, allowed), 0
        # Criteria are scaled on the whole collection, so that a filter changes no score.
        wanted = [criterion.scores(connection, None) for criterion in criteria]
        if wholes:
            wanted.append(self._likeness(wholes))
        unwanted = self._likeness(self._disliked) if self._disliked else None
        return combined(wanted, unwanted).among(allowed).best, 0

    def _judge_of(self, subject: Subject, trust: float) -> Judge:
        if self._is_verified:
            return verified.WholeImageJudge(subject.appearance, trust)
        return verified.FingerprintJudge(subject.appearance)

    def _verdicts(self, connection: Transaction, ranking: Ranking, judge: Judge, own: int | None) -> dict[int, Verdict]:
        appearances = partial(stored_appearances, self._store, self._features, connection)
        verdicts = verified.shortlist_verdicts(connection, ranking, judge, appearances, own, self._fills_the_list)
        allowed = self._selection.ids
        if own is not None and (allowed is None or own in allowed):
            verdicts[own] = Verdict("copy", score_for("copy", 1))
        return verdicts

    def _fills_the_list(self, matches: list[Verdict]) -> bool:
        least = self._query.match or "similar"
        return sum(is_at_least(verdict.match, least) for verdict in matches) >= self._query.top

    def _best_files(
        self, connection: Transaction, ranking: Ranking, verdicts: Mapping[int, Verdict], liked: list[Subject]
    ) -> list[_Found]:
        """Asks for more of the ranking until enough files have passed, or none can."""
        query = self._query
        wanted = None
        if query.match not in (None, "similar"):
            wanted = {picture for picture, verdict in verdicts.items() if is_at_least(verdict.match, query.match)}
        count = query.top + len(liked) + len(self._disliked)
        while True:
            scores = ranking(count)
            found = self._files_of(connection, scores, [*liked, *self._disliked])
            is_exhausted = len(scores.ids) < count
            if wanted is not None:
                found = [one for one in found if one.picture in wanted]
                is_exhausted |= wanted.issubset(scores.ids.tolist())
            if query.min_score is not None:
                found = [one for one in found if one.score >= query.min_score]
                is_exhausted |= bool((scores.values < query.min_score).any())
            if len(found) >= query.top or is_exhausted:
                return found[: query.top]
            count *= 4

    def _files_of(self, connection: Transaction, scores: Scores, asked: list[Subject]) -> list[_Found]:
        """The files that the query was made of are left out."""
        paths = catalog.paths_of(connection, scores.ids.tolist())
        own_names = {subject.image.name for subject in asked}
        own_files = {os.path.realpath(name) for name in own_names}
        own_pictures = {subject.image.picture for subject in asked}
        found = []
        for picture, value in zip(scores.ids.tolist(), scores.values.tolist()):
            files = paths.get(picture, [])
            admitted = [path for path in self._selection.admitted(files) if path not in own_names]
            if picture in own_pictures:
                is_hidden = not self._query.copies and not own_names.isdisjoint(files)
                admitted = [] if is_hidden else [path for path in admitted if os.path.realpath(path) not in own_files]
            if not self._query.copies:
                admitted = admitted[:1]
            found += [_Found(picture, path, round(min(value, 1.0), 6)) for path in admitted]
        return found
