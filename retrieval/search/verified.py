"""The second stage of a search by image: verdicts on the first candidates, and the order that follows from them."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from indexer.arrays import Array
from indexer.store import catalog
from indexer.store.database import Transaction
from retrieval.search.scores import Scores
from retrieval.verification import copies
from retrieval.verification.appearance import Appearance
from retrieval.verification.comparison import Comparison
from retrieval.verification.shortlist import ask_the_files_of_the_best, look_closer_at_the_best
from retrieval.verification.verdicts import SCORE_BANDS, FirstStage, Verdict, score_for, similar_strength

SHORTLIST = 24
# Enough where the first stage is decisive.
_SHORT_SHORTLIST = 12
# The shortlist grows while there is a match among so many at its end.
_END = 6
LONGEST_SHORTLIST = 600
_COPY_PATIENCE = 4
# Once so many matches are known, later ones rank below them. So a short list need not wait for those.
_CROWD = 10

# From a length to the start of a ranking.
Ranking = Callable[[int], Scores]
# From picture ids to what verification needs of them.
Appearances = Callable[[list[int]], dict[int, Appearance]]


class Judge(Protocol):
    """One way to verify candidates."""

    shortlist: int

    def verdicts(self, candidates: Mapping[int, Appearance], likeness: Mapping[int, float]) -> dict[int, Verdict]:
        """A candidate may get none."""

    def unjudged_strengths(self, likeness: Array) -> Array:
        """Within the band of `similar`."""


class WholeImageJudge:
    def __init__(self, query: Appearance, trust: float) -> None:
        self.shortlist = _SHORT_SHORTLIST if trust == 1 else SHORTLIST
        self._query = query
        self._trust = trust

    def verdicts(self, candidates: Mapping[int, Appearance], likeness: Mapping[int, float]) -> dict[int, Verdict]:
        comparisons = {
            picture: Comparison(self._query, candidate, FirstStage(likeness[picture], self._trust))
            for picture, candidate in candidates.items()
        }
        look_closer_at_the_best(list(comparisons.values()), _COPY_PATIENCE)
        if len(likeness) <= self.shortlist:
            ask_the_files_of_the_best(list(comparisons.values()))
        return {picture: comparison.verdict() for picture, comparison in comparisons.items()}

    def unjudged_strengths(self, likeness: Array) -> Array:
        return similar_strength(likeness, self._trust)


class FingerprintJudge:
    """For a ranking by one descriptor alone. It checks no geometry, and knows only copies of the whole picture."""

    shortlist = _SHORT_SHORTLIST

    def __init__(self, query: Appearance) -> None:
        self._query = query

    def verdicts(self, candidates: Mapping[int, Appearance], likeness: Mapping[int, float]) -> dict[int, Verdict]:
        return {
            picture: Verdict("copy", score_for("copy", likeness[picture]))
            for picture, candidate in candidates.items()
            if copies.by_fingerprints(self._query, candidate)
        }

    def unjudged_strengths(self, likeness: Array) -> Array:
        return likeness.clip(0, 1)


def _living(connection: Transaction, ranking: Ranking, count: int, own: int | None) -> dict[int, float]:
    """The scores of the first pictures that have a file, besides the query's own."""
    asked = count + 1
    while True:
        scores = ranking(asked)
        with_files = catalog.paths_of(connection, scores.ids.tolist())
        ranked = zip(scores.ids.tolist(), scores.values.tolist())
        found = [(picture, value) for picture, value in ranked if picture in with_files and picture != own]
        if len(found) >= count or len(scores.ids) < asked:
            return dict(found[:count])
        asked *= 4


def _ranked_below(later: Mapping[int, Verdict], earlier: Mapping[int, Verdict]) -> dict[int, Verdict]:
    """A later match scores no more than the earlier ones with the same verdict."""
    lowest: dict[str, float] = {}
    for verdict in earlier.values():
        if verdict.is_match:
            lowest[verdict.match] = min(verdict.score, lowest.get(verdict.match, 1))
    return {picture: one._replace(score=min(one.score, lowest.get(one.match, 1))) for picture, one in later.items()}


def shortlist_verdicts(
    connection: Transaction,
    ranking: Ranking,
    judge: Judge,
    appearances: Appearances,
    own: int | None,
    is_enough: Callable[[list[Verdict]], bool],
) -> dict[int, Verdict]:
    """Lengthens the shortlist while matches keep coming, unless a crowd of them `is_enough` for the search.

    `own` is the query's picture, which needs no check.
    """
    verdicts: dict[int, Verdict] = {}
    judged: set[int] = set()
    length = judge.shortlist
    is_crowded = False
    while True:
        shortlist = _living(connection, ranking, length, own)
        new = judge.verdicts(appearances([picture for picture in shortlist if picture not in judged]), shortlist)
        verdicts |= _ranked_below(new, verdicts) if is_crowded else new
        judged.update(shortlist)
        matches = [verdict for verdict in verdicts.values() if verdict.is_match]
        is_crowded = len(matches) >= _CROWD
        at_the_end = [verdicts[picture] for picture in list(shortlist)[-_END:] if picture in verdicts]
        keep_coming = any(one.is_match for one in at_the_end)
        copies_found = [one for one in matches if one.match == "copy"]
        # A further copy would outrank every match that is none.
        awaits_copies = any(one.match == "copy" for one in at_the_end) and not is_enough(copies_found)
        is_done = is_crowded and is_enough(matches) and not awaits_copies
        if len(shortlist) < length or length == LONGEST_SHORTLIST or not keep_coming or is_done:
            return verdicts
        length = min(length + length // 2, LONGEST_SHORTLIST)


def by_verdicts(ranking: Ranking, verdicts: Mapping[int, Verdict], judge: Judge) -> Ranking:
    """A picture without a verdict counts as similar."""
    _, highest = SCORE_BANDS["similar"]
    judged_ids = np.array(list(verdicts), np.int64)
    judged_values = np.array([verdict.score for verdict in verdicts.values()])

    def best(count: int) -> Scores:
        first_stage = ranking(count + len(verdicts))
        values = highest * judge.unjudged_strengths(first_stage.values.astype(np.float64))
        # The judged take their places in the first stage's order, which breaks ties.
        _, places, numbers = np.intersect1d(first_stage.ids, judged_ids, return_indices=True)
        values[places] = judged_values[numbers]
        is_further = ~np.isin(judged_ids, first_stage.ids)
        ids = np.concatenate([first_stage.ids, judged_ids[is_further]])
        return Scores(ids, np.concatenate([values, judged_values[is_further]])).best(count)

    return best
