import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from indexer.arrays import unit
from indexer.choices import METHODS
from retrieval import Collection, LookalikeError, TrainingOptions
from retrieval.classify.methods import svm
from tests.photos import names, shots


def liblinear(features, signs, cost):
    model = LinearSVC(C=cost, tol=1e-7, max_iter=100_000).fit(features[signs != 0], signs[signs != 0])
    return model.coef_[0], model.intercept_[0]


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("trained")) as collection:
        collection.train("things", labelled / "train", preset="fast")
        yield collection


@pytest.mark.parametrize(("count", "width", "cost"), [(300, 20, 1), (120, 400, 16), (2000, 260, 0.5)])
def test_the_solver_matches_liblinear(count, width, cost):
    chance = np.random.default_rng(count)
    features = unit(chance.standard_normal((count, width), np.float32))
    signs = np.where(features[:, 0] * width**0.5 + chance.normal(0, 0.7, count) > 0.8, 1, -1) * (
        chance.random(count) > 0.1
    )
    weights, bias = liblinear(features, signs, cost)
    for design in (
        svm.Design(features),
        svm.Design(features[:, :5], features[:, 5:]),
        svm.Design(features[:, :0], features),
    ):
        duals, decisions = svm.solve(design, signs, cost)
        np.testing.assert_allclose(decisions, features @ weights + bias, atol=0.02)
        np.testing.assert_allclose(features @ (duals @ features) + duals.sum(), decisions, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_labels_unseen_photos_without_adding_them(trained, labelled, method):
    info = trained.train(method, labelled / "train", method=method, options=TrainingOptions(folds=2))
    assert info.scores["accuracy"] == 100
    predictions = trained.classify(method, labelled / "test")
    assert [one.label for one in predictions] == [Path(one.path).parent.name for one in predictions]
    assert all(0.5 < one.score <= 1 and (one.box is not None) == (method == "carr") for one in predictions)
    assert (len(predictions), trained.info().images) == (6, 18)
    trained.delete_classifier(method)
    assert [one.name for one in trained.classifiers()] == ["things"]


def test_random_labels_score_like_chance(collection, tmp_path):
    paths = shots("coffee", tmp_path / "photos", 60)
    labels = dict(zip(paths, np.random.default_rng(0).permutation(list("abc" * 20)).tolist()))
    for method in ("linear", "carr"):
        assert collection.train("noise", labels, method=method, preset="fast").scores["accuracy"] < 55
    stray = shutil.copy(paths[0], tmp_path / "photos/stray.jpg")
    assert not collection.train("noise", {**labels, paths[0]: "a", stray: "b"}).multi_label


def test_classifiers_survive_growth_and_labels_follow_moves(collection, labelled, photos, tmp_path):
    folder = shutil.copytree(labelled / "train", tmp_path / "labels")
    collection.train("things", folder, preset="fast")
    before, labels = collection.classify("things", labelled / "test"), collection.labels("things")
    shots("astronaut", photos, 30)
    collection.index(photos, folder.rename(tmp_path / "moved"))
    assert (collection.classify("things", labelled / "test"), collection.labels("things")) == (before, labels)
    cats = {one.path for one in collection.classify("things") if one.label == "cat"}
    ranking = [hit for hit in collection.search(photos / "rocket.jpg", top=99) if hit.path in cats]
    assert names(collection.search(photos / "rocket.jpg", top=99, label="things=Cat")) == names(ranking)
    assert "chelsea" in names(ranking)


def test_bad_labels_get_a_clear_message(collection, samples):
    cat, cup, rocket = (samples / f"{name}.jpg" for name in ("chelsea", "coffee", "rocket"))
    cases = {
        "only the class 'a'": {cat: "a", cup: "A"},
        "'b' has only one example": {cat: "a", cup: "a", rocket: "b"},
        "none.jpg does not exist": {samples / "none.jpg": "a"},
        "no class folders": samples,
    }
    for message, labels in cases.items():
        with pytest.raises(LookalikeError, match=message):
            collection.train("x", labels)
    with pytest.raises(LookalikeError, match="no classifier 'x'"):
        collection.classify("x")
