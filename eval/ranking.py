"""Scores a search: each query goes through `Collection`, as a user's would."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eval.datasets.dataset import Queries, Query, RankingDataset
from eval.experiment import Outcome, Result, indexed
from eval.metrics import confidence_interval
from eval.plan import Plan
from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.progress import progress_bar, without_advice
from retrieval.classify.metrics import percent
from retrieval.collection import Collection
from retrieval.render import tiles
from retrieval.search.results import Hit

# Most matches are among the first few hits, so only the other queries are asked for a whole ranking.
_FIRST_DEPTH = 20
_SHOWN_HITS = 3
_SHOWN_FAILURES = 100


@dataclass(frozen=True)
class _Answer:
    query: Query
    first_hits: list[Hit]
    # The hits that are matches.
    found: list[Hit]

    @property
    def ranks(self) -> Array:
        return np.array([hit.rank - 1 for hit in self.found], np.int64)


def _hit_lists(collection: Collection, plan: Plan, subjects: list[str], top: int, by_text: bool) -> Iterator[list[Hit]]:
    if by_text:
        return (collection.search(text=subject, top=top) for subject in subjects)
    return collection.search_many(subjects, top=top, feature=plan.options.feature)


def _ask(collection: Collection, plan: Plan, queries: list[Query], top: int, by_text: bool) -> list[_Answer]:
    answers = []
    hit_lists = _hit_lists(collection, plan, [query.subject for query in queries], top, by_text)
    with progress_bar("Searching", len(queries)) as advance, without_advice():
        for query, hits in zip(queries, hit_lists, strict=True):
            answers.append(_Answer(query, hits[:_SHOWN_HITS], [hit for hit in hits if hit.path in query.matches]))
            advance(1)
    return answers


def _answers(plan: Plan, dataset: RankingDataset, data: Queries, device: str) -> list[_Answer]:
    depth = max(metric.depth or len(data.database) for metric in dataset.metrics.values())
    with indexed(data.database, plan.recipe, device, with_text=dataset.by_text) as collection:
        answers = _ask(collection, plan, data.queries, min(depth, _FIRST_DEPTH), dataset.by_text)
        unfinished = [at for at, answer in enumerate(answers) if len(answer.found) < len(answer.query.matches)]
        if depth > _FIRST_DEPTH and unfinished:
            deeper = _ask(collection, plan, [data.queries[at] for at in unfinished], depth, dataset.by_text)
            for at, answer in zip(unfinished, deeper):
                answers[at] = answer
    return answers


def _failure_tiles(answer: _Answer, by_text: bool) -> list[tiles.Tile]:
    row = [] if by_text else [tiles.Tile(answer.query.subject, "Query")]
    row += [tiles.Tile(hit.path, f"{hit.rank}. Score {hit.score:.2f}") for hit in answer.first_hits]
    if answer.found:
        return [*row, tiles.Tile(answer.found[0].path, f"Its match, at rank {answer.found[0].rank}")]
    return [*row, tiles.Tile(min(answer.query.matches), "Its match, further down")]


def _illustrations(answers: list[_Answer], by_text: bool) -> list[str]:
    failures = [answer for answer in answers if not answer.found or answer.found[0].rank > 1]
    failures.sort(key=lambda answer: answer.found[0].rank if answer.found else np.inf, reverse=True)
    shown = failures[:_SHOWN_FAILURES]
    parts = [tiles.heading(f"{len(failures)} queries have no match first. The worst {len(shown)}:")] if shown else []
    for answer in shown:
        if by_text:
            parts.append(tiles.heading(answer.query.subject))
        parts.append(tiles.grid(_failure_tiles(answer, by_text), side=240))
    return parts


def score_ranking(plan: Plan, dataset: RankingDataset, data: Queries, device: str, illustrate: bool) -> Outcome:
    if not data.queries:
        raise LookalikeError(f"no query of {plan.name} has a match to find")
    answers = _answers(plan, dataset, data, device)
    images = set(data.database)
    if not dataset.by_text:
        images.update(query.subject for query in data.queries)
    results = []
    for name, metric in dataset.metrics.items():
        scores = np.array([metric.score(answer.ranks, len(answer.query.matches)) for answer in answers])
        low, high = confidence_interval(scores)
        details: dict[str, float] = {"queries": len(scores)}
        if metric.out_of_four:
            details["out_of_four"] = round(4 * float(scores.mean()), 3)
        interval = (percent(low), percent(high))
        value = percent(scores.mean())
        results.append(Result(plan.name, name, value, len(images), data.complete, interval=interval, details=details))
    return Outcome(results, _illustrations(answers, dataset.by_text) if illustrate else [])
