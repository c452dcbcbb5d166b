"""Groups copies of a picture. Sorting brings likely copies together; their fingerprints then decide."""

import os
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array, batched, unit
from indexer.features.descriptor import Descriptor
from indexer.features.fingerprint import SIDE, Fingerprint
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.duplicates import pictures_with_several_files
from indexer.store.store import Store
from retrieval.duplicates.results import DuplicateGroup
from retrieval.pictures import Picture, picture_files

_FREQUENCIES = 10
_SORTS, _WINDOW = 16, 3
_CANDIDATE_SIMILARITY = 0.9
# Copies agree in fine detail, which shots from a hand-held camera do not; and nowhere do they differ much.
_DETAIL_CORRELATION = 0.95
_WORST_DIFFERENCE = 0.4
_COLOUR_DIFFERENCE = 14
_ASPECT_TOLERANCE = 0.03
_SCENE_SIMILARITY = 0.7
_SCENE_NEIGHBOURS = 6


def _signatures(brightness: Array) -> Array:
    """Sizes of the low cosine frequencies. Mirroring changes only signs, and turning swaps the two axes."""
    steps = np.arange(_FREQUENCIES, dtype=np.float32)
    waves = np.cos(np.pi * steps[:, None] * (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE)
    sizes = np.abs(waves @ (brightness - brightness.mean(axis=(1, 2), keepdims=True)) @ waves.T)
    sizes *= steps[:, None] + steps
    swapped, upper = sizes.transpose(0, 2, 1), np.triu_indices(_FREQUENCIES)
    both = np.hstack([(sizes + swapped)[:, *upper], np.abs(sizes - swapped)[:, *np.triu_indices(_FREQUENCIES, 1)]])
    return unit(unit(both) - np.float32(0.08))


def candidate_pairs(signatures: Array) -> Array:
    """[pairs, 2] positions that lie close in one of several orders by random hyperplanes: n log n, not all pairs."""
    chance, count, found = np.random.default_rng(0), len(signatures), [np.empty(0, np.int64)]
    for _ in range(_SORTS):
        sides = signatures @ chance.standard_normal((signatures.shape[1], 64), dtype=np.float32)
        order = np.argsort(np.packbits(sides > sides.mean(axis=0), axis=1).view(">u8")[:, 0], kind="stable")
        ordered = signatures[order]
        for gap in range(1, min(_WINDOW + 1, count)):
            close = np.flatnonzero(np.einsum("ij,ij->i", ordered[:-gap], ordered[gap:]) > _CANDIDATE_SIMILARITY)
            pairs = np.sort([order[close], order[close + gap]], axis=0)
            found.append(pairs[0] * count + pairs[1])
    return np.stack(np.divmod(np.unique(np.concatenate(found)), max(count, 1)), axis=1)


def _detail(brightness: Array) -> Array:
    """What is left after a 3x3 blur."""
    rows = brightness[:, :-2] + brightness[:, 1:-1] + brightness[:, 2:]
    return brightness[:, 1:-1, 1:-1] - (rows[:, :, :-2] + rows[:, :, 1:-1] + rows[:, :, 2:]) / 9


def are_copies(first: list[bytes], second: list[bytes], first_aspects: Array, second_aspects: Array) -> Array:
    """For each pair of fingerprints, whether some turn or mirror makes them the same picture."""
    (light, colour), (other_light, other_colour) = Fingerprint().decode(first), Fingerprint().decode(second)
    # The constants keep JPEG noise on a bare sky from counting as detail.
    contrast = light.std(axis=(1, 2)) + other_light.std(axis=(1, 2)) + 8
    detail, verdicts = _detail(light), np.zeros(len(first), bool)
    for turns in range(4):
        stretch = np.abs(np.log(first_aspects) - np.log(second_aspects) * (-1) ** turns)
        for mirror in (1, -1):
            moved_light, moved_colour = (
                np.rot90(one, turns, (1, 2))[:, :, ::mirror] for one in (other_light, other_colour)
            )
            moved = _detail(moved_light)
            energy = (detail**2 + moved**2).mean(axis=(1, 2)) + 2
            verdicts |= (
                (stretch < _ASPECT_TOLERANCE)
                & (1 - ((detail - moved) ** 2).mean(axis=(1, 2)) / energy > _DETAIL_CORRELATION)
                & (np.abs(light - moved_light).max(axis=(1, 2)) < _WORST_DIFFERENCE * contrast / 2)
                & (np.abs(colour - moved_colour).mean(axis=(1, 2)).max(axis=1) < _COLOUR_DIFFERENCE)
            )
    return verdicts


def _copy_pairs(connection: Transaction) -> Iterator[list[int]]:
    blocks = stored.scan(connection, [Fingerprint()], 2048)
    ids, signatures = zip(*((found, _signatures(Fingerprint().decode(blobs)[0])) for found, (blobs,) in blocks))
    for pairs in batched(np.concatenate(ids)[candidate_pairs(np.vstack(signatures))].tolist(), 1024):
        involved = {picture for pair in pairs for picture in pair}
        prints, rows = stored.blobs_of(connection, Fingerprint(), involved), catalog.picture_rows(connection, involved)
        first, second = ([prints[picture] for picture in side] for side in zip(*pairs))
        aspects = np.array([[rows[picture].width / rows[picture].height for picture in pair] for pair in pairs])
        yield from (pair for pair, same in zip(pairs, are_copies(first, second, *aspects.T)) if same)


def _scene_pairs(store: Store) -> Iterator[list[int]]:
    """The index proposes; unprojected descriptors decide, so that groups do not drift as the collection grows."""
    descriptor = store.features()[Descriptor]
    index = store.indexes.open(store.features().richest_space)
    for start in range(0, len(index), 512):
        block = slice(start, start + 512)
        rows = index.nearest(index.vectors(block), _SCENE_NEIGHBOURS)[1]
        near = {
            (own, other) for own, others in zip(index.ids[block].tolist(), index.ids[rows].tolist()) for other in others
        }
        with store.reading() as connection:
            blobs = stored.blobs_of(connection, descriptor, {picture for pair in near for picture in pair})
        vectors = dict(zip(blobs, descriptor.decode(list(blobs.values())))) if blobs else {}
        for own, other in near:
            if (
                own != other
                and own in vectors
                and other in vectors
                and vectors[own] @ vectors[other] > _SCENE_SIMILARITY
            ):
                yield [own, other]


class _Groups:
    """Union-find. Importing SciPy's would take longer than most whole runs."""

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}

    def find(self, picture: int) -> int:
        while (parent := self.parents.setdefault(picture, picture)) != picture:
            self.parents[picture] = picture = self.parents[parent]
        return picture

    def join(self, first: int, second: int) -> bool:
        first, second = self.find(first), self.find(second)
        self.parents[second] = first
        return first != second


def _distinct_files(pictures: list[Picture]) -> list[Picture]:
    """A link is no copy: whoever deleted its target would lose both."""
    ordered = sorted(pictures, key=lambda one: os.path.islink(one.path))
    return list({os.path.realpath(one.path): one for one in reversed(ordered)}.values())


def find_duplicates(store: Store, scenes: bool) -> list[DuplicateGroup]:
    store.features()
    groups = _Groups()
    with store.reading() as connection:
        for picture in pictures_with_several_files(connection):
            groups.find(picture)
        for pair in _copy_pairs(connection):
            groups.join(*pair)
    other_shots = [pair[0] for pair in _scene_pairs(store) if groups.join(*pair)] if scenes else []
    scene_groups, members = {groups.find(picture) for picture in other_shots}, defaultdict[int, list[Picture]](list)
    with store.reading() as connection:
        damaged = {row.id for row in catalog.picture_rows(connection, groups.parents).values() if row.damage}
        for picture, entries in picture_files(connection, groups.parents).items():
            members[groups.find(picture)] += _distinct_files(entries)
    found = []
    for root, pictures in members.items():
        pictures.sort(key=lambda one: (one.id in damaged, -one.width * one.height, -one.size, len(one.path), one.path))
        kind = "scene" if root in scene_groups else "copy" if len({one.id for one in pictures}) > 1 else "exact"
        if len(pictures) > 1:
            found.append(DuplicateGroup([one.path for one in pictures], kind, pictures))
    return sorted(found, key=lambda group: group.paths[0])
