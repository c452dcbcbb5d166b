"""Whether the query is a turned copy of a picture or was cut out of it, by laying one fingerprint over the other."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer.arrays import Array
from indexer.features.fingerprint import SIDE, Fingerprint

# Sliding costs more than the whole vector search, so only the first candidates get it.
_SLID_OVER = 10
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


def _cut_out_misfits(query: Array, pictures: Array, stretch: float) -> Array:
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


def _whole_misfits(query: Array, pictures: Array) -> Array:
    """For the query as all of the picture, turned or mirrored."""
    versions = np.stack([np.rot90(side, turns).ravel() for side in (query, query.T) for turns in range(4)])
    errors = np.square(pictures.reshape(len(pictures), 1, -1) - versions).mean(axis=2).min(axis=1)
    return (errors + 1) / (query.var() + 1)


def copy_evidence(query: bytes, aspect: float, candidates: Sequence[bytes], aspects: Array) -> Array:
    """From 0 to 1 for each candidate, best first. An aspect is width over height."""
    brightness, stretches = Fingerprint().decode([query, *candidates])[0], (aspect / aspects[:_SLID_OVER]).round(2)
    misfits = _whole_misfits(brightness[0], brightness[1:])
    for stretch in set(stretches.tolist()):
        alike = np.flatnonzero(stretches == stretch)
        misfits[alike] = np.minimum(misfits[alike], _cut_out_misfits(brightness[0], brightness[1 + alike], stretch))
    return (1 - misfits / _UNRELATED).clip(0)
