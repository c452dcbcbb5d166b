"""Verifies the best candidates of a search, and spends the costly steps where they can change a verdict."""

import math
from collections.abc import Sequence
from itertools import chain

from retrieval.verification.comparison import Comparison
from retrieval.verification.copies import has_wide_margins

# Closer looks stop after this many in a row have found nothing.
_PATIENCE = 2


def ask_the_files_of_the_best(comparisons: Sequence[Comparison]) -> None:
    """Opening two files costs as much as all the rest, so only a candidate that stands out and is alone gets it."""
    if comparisons and not any(one.copy or one.is_same for one in comparisons):
        best = max(comparisons, key=lambda one: one.likeness)
        if best.trust > 0:
            best.ask_the_files()


def _look_for_copies(matches: Sequence[Comparison], patience: float) -> None:
    """Keypoints find zoomed and tilted copies, but would take seconds for a burst of shots that are no copies."""
    misses = 0
    for comparison in sorted(matches, key=lambda one: -one.likeness):
        comparison.look_closer(with_keypoints=misses < patience)
        misses = 0 if comparison.copy else misses + 1


def look_closer_at_the_best(comparisons: Sequence[Comparison], copy_patience: float = math.inf) -> None:
    """Every match is checked for being a copy. The unsure are looked at, best first, while matches keep coming.

    After `copy_patience` matches in a row that are no copies, the others are checked without keypoints.
    """
    query = comparisons[0].first if comparisons else None
    is_framed = query is not None and query.has_local_features and has_wide_margins(query)
    _look_for_copies([one for one in comparisons if one.is_same], copy_patience)
    for comparison in comparisons:
        if is_framed and not comparison.is_same:
            comparison.lay_frame_on_frame()
    unsure = [one for one in comparisons if not one.copy and not one.is_same and one.is_possible]
    # Cells miss a turned or much smaller copy, which likeness finds. So the two orders take turns.
    by_odds = sorted(unsure, key=lambda one: -one.log_odds)
    by_likeness = sorted(unsure, key=lambda one: -one.likeness)
    misses = 0
    for comparison in dict.fromkeys(chain.from_iterable(zip(by_odds, by_likeness))):
        comparison.look_closer()
        misses = 0 if comparison.copy or comparison.is_same else misses + 1
        if misses == _PATIENCE:
            return
