"""Scores retrieval by the protocols of Holidays and UKBench."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from eval.datasets.layout import Groups
from eval.experiment import Experiment, Result, indexed
from indexer.progress import progress_bar
from retrieval.collection import Collection


def trapezoid_precision(relevant: Sequence[bool], matches: int) -> float:
    """Average precision as the area under the precision-recall curve, joined by straight lines."""
    ranks = np.flatnonzero(relevant)
    earlier = np.arange(len(ranks))
    before = np.where(ranks == 0, 1, earlier / np.maximum(ranks, 1))
    return float((before + (earlier + 1) / (ranks + 1)).sum() / 2 / matches)


def score_ranking(experiment: Experiment, data: Groups, device: str) -> Result:
    sizes, is_ukb = Counter(data.groups.values()), experiment.dataset == "ukb"

    def relevance(collection: Collection, query: str, top: int) -> list[bool]:
        hits = collection.search(query, top=top, feature=experiment.options.feature)
        return [data.groups[hit.path] == data.groups[query] for hit in hits]

    def score(collection: Collection, query: str) -> float:
        if is_ukb:  # The query counts as the first of its own four.
            return (1 + sum(relevance(collection, query, 3))) / 4
        matches = sizes[data.groups[query]] - 1
        if sum(relevant := relevance(collection, query, 20)) < matches:
            relevant = relevance(collection, query, len(data.groups))
        return trapezoid_precision(relevant, matches)

    scores = []
    with (
        indexed(data.groups, experiment.recipe, device) as collection,
        progress_bar("Searching", len(data.queries)) as advance,
    ):
        for query in data.queries:
            scores.append(score(collection, query))
            advance(1)
    mean = float(np.mean(scores))
    details = {"queries": len(scores)} | ({"out_of_four": round(4 * mean, 3)} if is_ukb else {})
    metric = "top-4" if is_ukb else "mAP"
    return Result(experiment.dataset, metric, round(100 * mean, 2), len(data.groups), data.complete, details=details)
