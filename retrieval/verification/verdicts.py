"""The three verdicts, and the band of scores that each has."""

from typing import Any, NamedTuple

import numpy as np

from indexer.arrays import Array

# From the least sure to the surest.
SCORE_BANDS = {"similar": (0.0, 0.5), "same": (0.501, 0.8), "copy": (0.801, 1.0)}
# Where geometry decides, likeness only breaks ties.
_TIE_SHARE = 0.03
# Where likeness decides, a picture that geometry confirms gains this much.
_ALIGNED_SHARE = 1 / 6
# Likeness alone takes a picture this far up the band of `similar`.
_LIKENESS_REACH = 0.8


class FirstStage(NamedTuple):
    """What a search's first stage says of a candidate. It moves a score within its band, and never the verdict."""

    likeness: float
    # From 0 to 1: how far the order by likeness is to be trusted above that by geometry.
    trust: float = 0.0


class Verdict(NamedTuple):
    match: str
    score: float
    # Where each picture shows what the two share, as fractions of the picture as it is shown.
    box: Array | None = None
    other_box: Array | None = None

    @property
    def is_match(self) -> bool:
        return self.match != "similar"


def _blended(likeness: Any, trust: float, by_geometry: float, by_likeness: Any) -> Any:
    return (1 - trust) * ((1 - _TIE_SHARE) * by_geometry + _TIE_SHARE * likeness) + trust * by_likeness


def same_strength(likeness: float, trust: float, by_geometry: float, is_aligned: bool) -> float:
    return _blended(likeness, trust, by_geometry, (1 - _ALIGNED_SHARE) * likeness + _ALIGNED_SHARE * is_aligned)


def similar_strength(likeness: Any, trust: float, by_geometry: float = 0.0) -> Any:
    """Of one picture or of an array. A stranger has no geometric evidence, so it scores the same, verified or not."""
    likeness = np.clip(likeness, 0, 1)
    return _blended(likeness, trust, by_geometry, _LIKENESS_REACH * likeness**2)


def score_for(match: str, strength: float) -> float:
    """Places a strength from 0 to 1 within the verdict's band."""
    lowest, highest = SCORE_BANDS[match]
    return lowest + (highest - lowest) * min(max(float(strength), 0.0), 1.0)


def is_at_least(match: str | None, wanted: str) -> bool:
    return match is not None and SCORE_BANDS[match] >= SCORE_BANDS[wanted]
