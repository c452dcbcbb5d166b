"""Groups copies of a picture. Sorting brings likely copies together; their fingerprints then decide."""

import os
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, func, select

from indexer.arrays import Array, batched, unit
from indexer.features.descriptor import descriptors, richest_feature
from indexer.features.fingerprint import SIDE, unpack_fingerprints
from indexer.presets import Recipe
from indexer.store import catalog, parts
from indexer.store.schema import files
from indexer.store.spaces import space_of
from retrieval.pictures import picture_files
from retrieval.results import DuplicateGroup, Picture
from retrieval.session import Session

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
    (light, colour), (other_light, other_colour) = unpack_fingerprints(first), unpack_fingerprints(second)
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


def _blobs(connection: Connection, recipe: Recipe, part: str, ids: set[int]) -> dict[int, bytes]:
    blocks = parts.scan(connection, recipe, [part], 2048, ids)
    return {picture: blob for found, (blobs,) in blocks for picture, blob in zip(found.tolist(), blobs)}


def _copy_pairs(connection: Connection, recipe: Recipe) -> Iterator[list[int]]:
    blocks = parts.scan(connection, recipe, ["fingerprint"], 2048)
    ids, signatures = zip(*((found, _signatures(unpack_fingerprints(blobs)[0])) for found, (blobs,) in blocks))
    for pairs in batched(np.concatenate(ids)[candidate_pairs(np.vstack(signatures))].tolist(), 1024):
        involved = {picture for pair in pairs for picture in pair}
        prints, rows = _blobs(connection, recipe, "fingerprint", involved), catalog.picture_rows(connection, involved)
        first, second = ([prints[picture] for picture in side] for side in zip(*pairs))
        aspects = np.array([[rows[picture].width / rows[picture].height for picture in pair] for pair in pairs])
        yield from (pair for pair, same in zip(pairs, are_copies(first, second, *aspects.T)) if same)


def _scene_pairs(session: Session, recipe: Recipe) -> Iterator[list[int]]:
    """The index proposes; unprojected descriptors decide, so that groups do not drift as the collection grows."""
    index = session.indexes.open(space_of(recipe, richest_feature(recipe)))
    for start in range(0, len(index), 512):
        block = slice(start, start + 512)
        rows = index.nearest(index.vectors(block), _SCENE_NEIGHBOURS)[1]
        near = {
            (own, other) for own, others in zip(index.ids[block].tolist(), index.ids[rows].tolist()) for other in others
        }
        with session.database.reading() as connection:
            blobs = _blobs(connection, recipe, "descriptor", {picture for pair in near for picture in pair})
        vectors = dict(zip(blobs, descriptors(list(blobs.values()), recipe))) if blobs else {}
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


def find_duplicates(session: Session, scenes: bool) -> list[DuplicateGroup]:
    recipe, groups = session.settings().recipe, _Groups()
    with session.database.reading() as connection:
        repeated = select(files.c.picture).where(files.c.picture > 0).group_by(files.c.picture).having(func.count() > 1)
        for picture in connection.scalars(repeated):
            groups.find(picture)
        for pair in _copy_pairs(connection, recipe):
            groups.join(*pair)
    other_shots = [pair[0] for pair in _scene_pairs(session, recipe) if groups.join(*pair)] if scenes else []
    scene_groups, members = {groups.find(picture) for picture in other_shots}, defaultdict[int, list[Picture]](list)
    with session.database.reading() as connection:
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
