"""Stored features must mean the same in every release. Whoever changes one gives it a new version, and a migration."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.direct import extracted
from eval.experiment import Experiment
from eval.runs import evaluate
from indexer.arrays import unit
from indexer.choices import PRESET_NAMES
from indexer.features import descriptor, feature
from indexer.features.feature_set import FeatureSet
from indexer.features.pooling import Pooling, pool
from indexer.features.regions import Regions
from indexer.presets import PRESETS
from indexer.runtime.cpu import OnnxEngine
from indexer.samples import sample_photos

DATA = Path(__file__).with_name("data")
KEYS = json.loads((DATA / "golden-keys.json").read_text())


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_keys_do_not_drift(preset):
    """Format 1 is migrated to these keys, so they must name what that format stored."""
    features = FeatureSet(PRESETS[preset], ["text"])
    assert (PRESETS[preset].key, features.key) == (KEYS[preset]["recipe"], KEYS[preset]["classifiers"])
    assert {one.key for one in features} >= set(KEYS[preset]["features"])


def test_keys_cover_block_weights_and_shipped_arrays(monkeypatch):
    def keys():
        features = FeatureSet(PRESETS["balanced"])
        return {one.name: one.key for one in [*features, features.space()]} | {"classifiers": features.key}

    def changed(before):
        return {name for name, key in keys().items() if key != before[name]}

    before = keys()
    with monkeypatch.context() as patched:
        patched.setitem(descriptor._WEIGHTS, "dinov2-small", (1, 1, 1, 1, 1))
        assert changed(before) == {"joined", "classifiers"}
    digest = feature.learned_digest
    monkeypatch.setattr(feature, "learned_digest", lambda name: "other" if name == "res4f.axes" else digest(name))
    assert changed(before) >= {"regions", "classifiers"}
    assert "descriptor" not in changed(before)


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_descriptors_are_those_of_release_0_1_0(preset):
    """Of the astronaut. The first 40 of the paper's 500 boxes pin its codes, in a twelfth of the time."""
    recipe = PRESETS[preset].vary(region_count=40 if preset == "paper" else None)
    features = FeatureSet(recipe)
    blobs = extracted(features.of_preset, OnnxEngine(2), [sample_photos()["astronaut"]])
    regions = Regions(recipe, blobs["descriptor"], blobs["regions"])
    golden = np.load(DATA / "golden-descriptors.npz")
    assert features.richest_space.vectors(blobs["descriptor"])[0] @ golden[f"{preset}-descriptor"] > 0.995
    assert unit(pool(regions, Pooling(layout="single", temperature=1)))[0] @ golden[f"{preset}-attributes"] > 0.99


def test_the_default_preset_stays_accurate(data):
    (result,) = evaluate(Experiment("holidays"), data / "holidays")
    # Another release of torch rounds the int8 networks differently, and one query is worth up to half a point.
    assert result.value >= 95.8
