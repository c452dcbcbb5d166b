"""Which pictures show one scene. Each pair is verified once, and the answer is remembered."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from indexer.arrays import Array
from indexer.digests import short_digest
from indexer.errors import UnwritableError
from indexer.features.fingerprint import Fingerprint
from indexer.store import duplicates as tables
from indexer.store.features import scan
from indexer.store.store import Store
from retrieval.neighbourhood import judge_pairs
from retrieval.verification.appearance import Appearance, compared_features
from retrieval.verification.comparison import Comparison

# Raised whenever verification, or the test for pages, would come out differently.
_VERSION = 1
# In levels of 255.
_FLAT_RANGE = 2
_PAPER_BRIGHTNESS = 170
_PAPER_TINT = 20


def _look_like_pages(brightness: Array, colours: Array) -> Array:
    """For each fingerprint: whether it is mostly one flat tone, as a screen is, or pale and grey, as paper is."""
    usual = np.median(brightness, axis=(1, 2))
    flat_share = (np.abs(brightness - usual[:, None, None]) <= _FLAT_RANGE).mean(axis=(1, 2))
    tint = np.median(np.ptp(colours, axis=3), axis=(1, 2))
    return (flat_share > 0.5) | ((usual > _PAPER_BRIGHTNESS) & (tint < _PAPER_TINT))


def _match_of(first: Appearance, second: Appearance) -> str:
    """Stricter than a search: two flowers or cats of one kind resemble each other, but do not line up."""
    comparison = Comparison(first, second)
    if comparison.is_possible:
        comparison.look_closer()
    match = comparison.verdict().match
    can_be_aligned = first.has_local_features and second.has_local_features
    return "similar" if match == "same" and can_be_aligned and not comparison.is_aligned else match


class Matches:
    """Pages from one template or shop line up as well as two shots do, so two pages match only as copies."""

    def __init__(self, store: Store, ids: Collection[int]) -> None:
        self.of: dict[int, set[int]] = defaultdict(set)
        self._store = store
        self._pages: set[int] = set()
        self._unsaved: list[tables.SceneMatch] = []
        features = store.features()
        compared = [feature for group in compared_features(features) for feature in group]
        # Once the missing features are there, the answers may change.
        self._key = short_digest(_VERSION, [(feature.key, store.is_complete(feature)) for feature in compared])
        fingerprint = features[Fingerprint]
        with store.reading() as connection:
            remembered = tables.read_scene_matches(connection, ids, self._key)
            for found, (blobs,) in scan(connection, [fingerprint], 2048, ids):
                self._pages.update(found[_look_like_pages(*fingerprint.decode(blobs))].tolist())
        self._known = {(row.first, row.second): row.is_match for row in remembered}

    def verify(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Adds those that match to `of`."""
        ordered = {(min(pair), max(pair)) for pair in pairs}
        new = sorted(pair for pair in ordered if pair not in self._known)
        for pair, match in judge_pairs(self._store, new, _match_of, "Verifying matches").items():
            is_match = match == "copy" or (match == "same" and not self._pages.issuperset(pair))
            self._known[pair] = is_match
            self._unsaved.append(tables.SceneMatch(*pair, is_match))
        for first, second in ordered:
            if self._known.get((first, second)):
                self.of[first].add(second)
                self.of[second].add(first)

    def save(self) -> None:
        if self._unsaved:
            with suppress(UnwritableError), self._store.writing() as connection:
                tables.put_scene_matches(connection, self._unsaved, self._key)
            self._unsaved = []
