"""The benchmarks' measures, as fractions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from retrieval.classify.metrics import accuracies, average_precisions

_RESAMPLINGS = 2000
# Of the normal distribution, for 95%.
_Z = 1.96


class RankingMetric(NamedTuple):
    # Scores one query, from the ranks of the matches found (from 0, rising) and the number of all its matches.
    score: Callable[[Array, int], float]
    # How many hits it looks at. None: all.
    depth: int | None = None
    # Whether it is also given on UKB's scale, from 0 to 4.
    out_of_four: bool = False


# From signs and decisions [images, classes] to the figure, and that of each class.
ClassMetric = Callable[[Array, Array], tuple[float, Array]]


def average_precision(ranks: Array, matches: int) -> float:
    """The mean of the precisions at each match."""
    return float(np.sum(np.arange(1, len(ranks) + 1) / (ranks + 1)) / matches)


def trapezoid_precision(ranks: Array, matches: int) -> float:
    """Average precision as the area under the precision-recall curve, joined by straight lines."""
    earlier = np.arange(len(ranks))
    before = np.where(ranks == 0, 1, earlier / np.maximum(ranks, 1))
    after = (earlier + 1) / (ranks + 1)
    return float(np.sum(before + after) / 2 / matches)


def recall_at(depth: int) -> RankingMetric:
    """Whether any match is among the first hits."""
    return RankingMetric(lambda ranks, matches: float(np.any(ranks < depth)), depth)


def confidence_interval(scores: Array) -> tuple[float, float]:
    """95%, for the mean of the queries' scores: Wilson's where each is right or wrong, else by the bootstrap."""
    count = len(scores)
    if np.isin(scores, (0, 1)).all():
        right = scores.sum()
        centre = (right + _Z**2 / 2) / (count + _Z**2)
        reach = _Z * np.sqrt(right * (count - right) / count + _Z**2 / 4) / (count + _Z**2)
        return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))
    chance = np.random.default_rng(0)
    means = [chance.choice(scores, count).mean() for _ in range(_RESAMPLINGS)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


accuracy: ClassMetric = accuracies


def mean_class_accuracy(signs: Array, decisions: Array) -> tuple[float, Array]:
    _, by_class = accuracies(signs, decisions)
    return float(np.nanmean(by_class)), by_class


def mean_average_precision(signs: Array, decisions: Array, eleven_points: bool = False) -> tuple[float, Array]:
    by_class = average_precisions(signs, decisions, eleven_points)
    return float(np.nanmean(by_class)), by_class
