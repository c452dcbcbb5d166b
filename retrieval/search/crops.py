"""Whether the query was cut out of a picture, by sliding its fingerprint over the picture's."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer.arrays import Array
from indexer.features.fingerprint import SIDE, unpack_fingerprints

CANDIDATES = 8
# Fingerprints are enlarged, so that the cut-out can lie between their pixels.
_FINE = 2 * SIDE
# Lengths of the cut-out's relatively longer side, from three tenths of the picture's.
_LENGTHS = (19, 21, 23, 25, 27, 29, 32, 35, 38, 42, 46, 50, 55, 60)
# The mean squared difference, over the cut-out's variance, at which evidence falls to nothing.
_UNRELATED = 0.12


@cache
def _resampling(target: int, blur: float) -> Array:
    """[target, SIDE]. `blur` is in target pixels."""
    offsets = (np.arange(target) + 0.5)[:, None] - (np.arange(SIDE) + 0.5) * target / SIDE
    weights = np.exp(-0.5 * (offsets / blur) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _misfits(query: Array, pictures: Array, stretch: float) -> Array:
    """`stretch` is the cut-out's shape once the pictures are squeezed into squares."""
    enlarge = _resampling(_FINE, 1.2)
    fine = enlarge @ (pictures - query.mean()) @ enlarge.T
    spectra, best = np.fft.rfft2(fine), np.full(len(pictures), np.inf)
    squares = np.pad(np.square(fine, dtype=np.float64).cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))
    for length in _LENGTHS:
        width, height = round(length * min(stretch, 1)), round(length / max(stretch, 1))
        if min(width, height) < 12:
            continue
        part = _resampling(height, 1.35) @ (query - query.mean()) @ _resampling(width, 1.35).T
        products = np.fft.irfft2(spectra * np.fft.rfft2(part, (_FINE, _FINE)).conj())
        rows = squares[:, height:] - squares[:, :-height]
        sums = rows[:, :, width:] - rows[:, :, :-width]
        errors = (sums - 2 * products[:, : sums.shape[1], : sums.shape[2]]).min(axis=(1, 2)) + np.square(part).sum()
        # The constants keep a bare sky from fitting everywhere.
        best = np.minimum(best, (errors / part.size + 1) / (part.var() + 1))
    return best


def crop_evidence(query: bytes, aspect: float, candidates: Sequence[bytes], aspects: Array) -> Array:
    """From 0 to 1 for each candidate. An aspect is width over height."""
    brightness, stretches = unpack_fingerprints([query, *candidates])[0], (aspect / aspects).round(2)
    misfits = np.empty(len(candidates))
    for stretch in set(stretches.tolist()):
        misfits[stretches == stretch] = _misfits(brightness[0], brightness[1:][stretches == stretch], stretch)
    return (1 - misfits / _UNRELATED).clip(0)
