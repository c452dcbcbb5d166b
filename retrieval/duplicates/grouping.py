"""Splits a family into groups around their best pictures.

A picture joins a group only by matching its best picture, never another member, so near-copies cannot form a chain.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from retrieval.duplicates.examiner import Compare
from retrieval.duplicates.files import Candidate
from retrieval.duplicates.lineage import Better
from retrieval.duplicates.preferences import Preferences
from retrieval.duplicates.sketches import Crowd

# In a family of up to this many, comparing files costs less than sketching them first.
MAX_WITHOUT_SKETCHES = 4


def split_family(
    family: Sequence[Candidate], sketches: Mapping[int, bytes] | None, compare: Compare, preferences: Preferences
) -> list[list[Candidate]]:
    """Each group starts with its best picture. A picture without copies is a group of its own."""

    def rank(candidate: Candidate) -> list[Any]:
        return min(preferences.rank(file) for file in candidate.files)

    # Large pictures first: a small copy may match two of them, and should then join the closer one.
    members = sorted(family, key=lambda one: (one.is_damaged, -one.pixels, rank(one)))
    crowd = Crowd([sketches[one.id] for one in members]) if sketches and members else None
    groups: dict[int, list[Candidate]] = {}
    is_best = np.zeros(len(members), bool)
    for row, member in enumerate(members):
        rivals = crowd.closest(row, is_best, member.shorter_side) if crowd else list(groups)
        verdicts = {rival: compare(members[rival], member) for rival in rivals}
        errors = {rival: verdict.error for rival, verdict in verdicts.items() if verdict.error is not None}
        if not errors:
            groups[row] = [member]
            is_best[row] = True
            continue
        best = min(errors, key=errors.__getitem__)
        better = verdicts[best].better
        wins_a_tie = better == Better.EITHER and rank(member) < rank(members[best])
        if (better == Better.SECOND or wins_a_tie) and not member.is_damaged:
            groups[row] = [member, *groups.pop(best)]
            is_best[best] = False
            is_best[row] = True
        else:
            groups[best].append(member)
    return list(groups.values())
