"""In a large collection, a search by box scores only the pictures with the nearest region signs."""

import numpy as np
import pytest

from indexer.features.region_signs import rough_distances
from retrieval.search import by_box
from tests.photos import names, photo, shots


def test_distances_match_a_loop():
    chance = np.random.default_rng(0)
    regions = chance.standard_normal((600, 26, 192))
    vector = chance.standard_normal(192)
    weights = np.where(np.abs(vector) > np.median(np.abs(vector)), 3, 1)
    expected = [min(weights[(region > 0) != (vector > 0)].sum() for region in picture) for picture in regions]
    assert rough_distances(np.packbits(regions > 0, axis=2).reshape(600, -1), vector).tolist() == expected


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_the_candidates_hold_the_full_scans_hits(collection, photos, monkeypatch, preset):
    scene = photo("motorcycle_left")
    scene.paste(photo("chelsea").crop((90, 0, 390, 300)).resize((240, 240)), (480, 20))
    scene.save(photos / "cluttered.jpg")
    shots("rocket", photos / "rockets", 12)
    collection.index(photos, preset=preset)
    asked = [{"top": 1}, {"top": 99}, {"top": 1, "folder": photos / "rockets"}]

    def searches():
        return [collection.search(photos / "chelsea.jpg", box=(90, 0, 300, 300), **options) for options in asked]

    expected = searches()
    monkeypatch.setattr(by_box, "MAX_SCORED_IN_FULL", 0)
    monkeypatch.setattr(by_box, "LEAST_CANDIDATES", 12)
    monkeypatch.setattr(by_box.BoxCriterion, "shortlist", 2)
    found = searches()
    assert names(found[0]) == ["cluttered"]
    assert (found[0], sorted(names(found[1])), names(found[2])) == (
        expected[0],
        sorted(names(expected[1])),
        names(expected[2]),
    )
    assert list(collection.path.glob("index/region-signs-*/codes.u8"))
