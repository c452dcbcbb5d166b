"""Proposes copies from the stored fingerprints. A family is a set of pictures that look alike at 32x32 pixels."""

from collections import defaultdict

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.fingerprint import SIDE
from retrieval.duplicates.orientations import ORIENTATIONS

_FREQUENCIES = 10
_SORTS = 16
_WINDOW = 3
_SIGNATURE_SIMILARITY = 0.9
# Loose on purpose: the files have the last word.
_DETAIL_CORRELATION = 0.85
_COLOUR_DIFFERENCE = 30
# Keeps the compression noise of a bare sky from counting as detail.
_NOISE_ENERGY = 4


def signatures(brightness: Array) -> Array:
    """Sizes of the low cosine frequencies. Mirroring changes only their signs, and turning swaps the two axes."""
    steps = np.arange(_FREQUENCIES, dtype=np.float32)
    positions = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE
    waves = np.cos(np.pi * steps[:, None] * positions)
    centred = brightness - brightness.mean(axis=(1, 2), keepdims=True)
    # Higher frequencies are weaker in photos, so they get more weight.
    sizes = np.abs(waves @ centred @ waves.T) * (steps[:, None] + steps)
    swapped = sizes.transpose(0, 2, 1)
    sums = (sizes + swapped)[:, *np.triu_indices(_FREQUENCIES)]
    differences = np.abs(sizes - swapped)[:, *np.triu_indices(_FREQUENCIES, 1)]
    # All the values are positive. Taking a typical one away spreads the signatures over the sphere.
    return unit(unit(np.hstack([sums, differences])) - np.float32(0.08))


def candidate_pairs(signatures: Array) -> Array:
    """[pairs, 2] rows that lie close in one of several orders by random hyperplanes: n log n, not all pairs."""
    chance = np.random.default_rng(0)
    count = len(signatures)
    codes = [np.empty(0, np.int64)]
    for _ in range(_SORTS):
        heights = signatures @ chance.standard_normal((signatures.shape[1], 64), dtype=np.float32)
        hashes = np.packbits(heights > heights.mean(axis=0), axis=1).view(">u8")[:, 0]
        order = np.argsort(hashes, kind="stable")
        ordered = signatures[order]
        for gap in range(1, min(_WINDOW + 1, count)):
            similarities = np.einsum("ij,ij->i", ordered[:-gap], ordered[gap:])
            close = np.flatnonzero(similarities > _SIGNATURE_SIMILARITY)
            lower, higher = np.sort([order[close], order[close + gap]], axis=0)
            codes.append(lower * count + higher)
    return np.stack(np.divmod(np.unique(np.concatenate(codes)), count), axis=1)


def _detail(brightness: Array) -> Array:
    """What a 3x3 blur takes away."""
    rows = brightness[:, :-2] + brightness[:, 1:-1] + brightness[:, 2:]
    blurred = (rows[:, :, :-2] + rows[:, :, 1:-1] + rows[:, :, 2:]) / 9
    return brightness[:, 1:-1, 1:-1] - blurred


def look_alike(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    """For each pair of decoded fingerprints, whether some turn or mirror makes them agree in detail and colour."""
    brightness, colours = first
    other_brightness, other_colours = second
    detail = _detail(brightness)
    other_detail = _detail(other_brightness)
    energy = (detail**2 + other_detail**2).mean(axis=(1, 2)) + _NOISE_ENERGY
    alike = np.zeros(len(detail), bool)
    for orientation in ORIENTATIONS:
        mismatch = np.square(detail - orientation.apply(other_detail, (1, 2))).mean(axis=(1, 2))
        colour_difference = np.abs(colours - orientation.apply(other_colours, (1, 2))).mean(axis=(1, 2, 3))
        alike |= (1 - mismatch / energy > _DETAIL_CORRELATION) & (colour_difference < _COLOUR_DIFFERENCE)
    return alike


class DisjointSets:
    """Union-find. Importing SciPy's would take longer than most whole runs."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def find(self, item: int) -> int:
        parents = self._parents
        parents.setdefault(item, item)
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    def join(self, first: int, second: int) -> None:
        root = self.find(first)
        self._parents[self.find(second)] = root

    def are_apart(self, first: int, second: int) -> bool:
        """Asking adds neither to the sets."""
        return first not in self._parents or second not in self._parents or self.find(first) != self.find(second)

    def sets(self) -> list[list[int]]:
        members = defaultdict(list)
        for item in sorted(self._parents):
            members[self.find(item)].append(item)
        return list(members.values())
