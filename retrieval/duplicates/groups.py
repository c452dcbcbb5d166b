"""Finds the groups of duplicates: stored fingerprints propose, and the files themselves confirm."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import batched
from indexer.features.fingerprint import Fingerprint
from indexer.parallel import parallel_map
from indexer.progress import log, progress_bar
from indexer.store import duplicates as tables
from indexer.store.database import Transaction
from indexer.store.features import blobs_of, scan
from indexer.store.store import Store
from retrieval.duplicates import families
from retrieval.duplicates.advice import Adviser
from retrieval.duplicates.examiner import Examiner
from retrieval.duplicates.files import Candidate, find_candidates
from retrieval.duplicates.grouping import MAX_WITHOUT_SKETCHES, split_family
from retrieval.duplicates.preferences import Preferences
from retrieval.duplicates.results import DuplicateGroup
from retrieval.scope import Scope


def find_duplicates(store: Store, scope: Scope) -> list[DuplicateGroup]:
    fingerprint = store.features()[Fingerprint]
    with store.reading() as connection:
        proposed = _propose(connection, fingerprint, scope)
        candidates, left_out = find_candidates(connection, [picture for ids in proposed for picture in ids], scope)
        chosen = tables.chosen_keepers(connection)
        dismissed = tables.dismissed_pictures(connection, as_scene=False)
    if left_out:
        log.warning("Left out, because they are away or have changed since they were indexed: %d files", left_out)
    present = [[candidates[picture] for picture in ids if picture in candidates] for ids in proposed]
    examiner = Examiner(store, candidates.keys())
    adviser = Adviser(examiner.contents, Preferences(examiner.contents), chosen, dismissed)
    try:
        groups = _confirm([family for family in present if family], examiner, adviser)
    finally:
        examiner.save()
    return sorted(groups, key=lambda group: group.paths[0])


def _propose(connection: Transaction, fingerprint: Fingerprint, scope: Scope) -> list[list[int]]:
    """Families of picture ids. A picture with several files is a family even without others."""
    sets = families.DisjointSets()
    for picture in tables.pictures_with_several_files(connection):
        sets.find(picture)
    ids = []
    signatures = []
    wanted = None if scope.is_everything else sorted(set(scope.files(connection).values()))
    for found, (blobs,) in scan(connection, [fingerprint], 2048, wanted):
        ids.append(found)
        signatures.append(families.signatures(fingerprint.decode(blobs)[0]))
    pairs = np.concatenate(ids)[families.candidate_pairs(np.vstack(signatures))].tolist() if ids else []
    # Read lazily, so that a crowd's pairs are skipped once it has come together.
    unjoined = (pair for pair in pairs if sets.are_apart(*pair))
    for batch in batched(unjoined, 1024):
        stored = blobs_of(connection, fingerprint, {picture for pair in batch for picture in pair})
        firsts = fingerprint.decode([stored[first] for first, _ in batch])
        seconds = fingerprint.decode([stored[second] for _, second in batch])
        for position in np.flatnonzero(families.look_alike(firsts, seconds)):
            sets.join(*batch[position])
    return sets.sets()


def _confirm(proposed: Sequence[list[Candidate]], examiner: Examiner, adviser: Adviser) -> list[DuplicateGroup]:
    def groups_in(family: list[Candidate]) -> list[DuplicateGroup | None]:
        is_crowd = len(family) > MAX_WITHOUT_SKETCHES
        inspected = examiner.sketches if is_crowd else examiner.contents
        readable = [member for member in family if member.id in inspected]
        compare = examiner.comparer()
        groups = split_family(readable, examiner.sketches if is_crowd else None, compare, adviser.preferences)
        return [adviser.advise(group, compare) for group in groups]

    compared = [family for family in proposed if len(family) > 1]
    crowded = {member.id for family in compared if len(family) > MAX_WITHOUT_SKETCHES for member in family}
    examiner.inspect([member for family in compared for member in family], crowded)
    # Exact copies need no opening.
    compare = examiner.comparer()
    groups = [adviser.advise(family, compare) for family in proposed if len(family) == 1]
    with progress_bar("Comparing", sum(map(len, compared))) as advance:
        for family, found in zip(compared, parallel_map(groups_in, compared)):
            groups += found
            advance(len(family))
    return [group for group in groups if group]
