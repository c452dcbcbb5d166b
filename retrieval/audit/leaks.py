"""Pictures that are in another data set too, as they are or edited."""

from collections.abc import Mapping

import numpy as np

from indexer.store.store import Store
from retrieval.audit.results import Finding
from retrieval.neighbourhood import judge_pairs, similar_pairs
from retrieval.verification.appearance import Appearance
from retrieval.verification.comparison import Comparison
from retrieval.verification.geometry import tilt_of
from retrieval.verification.overlay import Overlay

# For a picture's two nearest neighbours in the other set.
_MIN_SIMILARITIES = (0.3, 0.8)
# Nearly every copy has one of these, and a closer look costs as much as indexing a photo.
_PROMISING_CELLS = 58
_PROMISING_SIMILARITY = 0.9
# A data set has many zoomed shots from one standpoint, which a search would call copies. But a camera in the hand
# tilts a little, so the more the map between two pictures tilts, the more of their detail has to agree.
_IN_PLACE = 0.004
_LEVEL = 0.008
_LEVEL_AGREEMENT = 0.85
_TILTED_AGREEMENT = 0.995


def find_leaks(store: Store, files: Mapping[str, int], other_files: Mapping[str, int]) -> list[Finding]:
    other_paths = {picture: path for path, picture in other_files.items()}
    ids = set(files.values())
    # For each leaked picture, the score and its twin.
    twins = {picture: (1.0, picture) for picture in ids & other_paths.keys()}
    pairs = list(similar_pairs(store, sorted(ids - twins.keys()), sorted(other_paths), _MIN_SIMILARITIES))
    for (picture, other), score in judge_pairs(store, pairs, _copy_score, "Looking for leaks").items():
        if score is not None:
            twins[picture] = max((score, other), twins.get(picture, (0.0, 0)))
    findings = []
    for path, picture in files.items():
        if picture in twins:
            score, twin = twins[picture]
            findings.append(Finding(path, "leak", score, picture, other=other_paths[twin]))
    return findings


def _copy_score(first: Appearance, second: Appearance) -> float | None:
    """None unless one was made from the other."""
    comparison = Comparison(first, second)
    is_promising = (
        comparison.cells.alignment.inliers >= _PROMISING_CELLS
        or first.descriptor @ second.descriptor >= _PROMISING_SIMILARITY
        # An edit can change which way up a picture is taken to be, and then its cells say nothing.
        or first.turns != second.turns
    )
    if is_promising:
        comparison.look_closer()
    return comparison.verdict().score if comparison.copy and _is_no_other_shot(comparison.copy) else None


def _is_no_other_shot(overlay: Overlay) -> bool:
    if np.abs(overlay.transform - overlay.transform.round()).max() < _IN_PLACE:
        return True
    tilt = tilt_of(overlay.transform)
    return overlay.agreement >= (_LEVEL_AGREEMENT if tilt < _LEVEL else _TILTED_AGREEMENT)
