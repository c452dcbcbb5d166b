import math

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.svm import LinearSVC

from indexer.arrays import unit
from indexer.boxes import areas
from indexer.store.store import Store
from retrieval import Collection, TrainingOptions
from retrieval.classify.examples import StoredExamples
from retrieval.classify.methods import carr, pca_svm
from retrieval.classify.methods.map_store import stored_maps


def liblinear(features, signs, cost):
    model = LinearSVC(C=cost, tol=1e-7, max_iter=100_000).fit(features[signs != 0], signs[signs != 0])
    return model.coef_[0], model.intercept_[0]


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("trained")) as collection:
        collection.train("things", labelled / "train", preset="fast")
        yield collection


@pytest.fixture(scope="module")
def examples(trained):
    ids = sorted(trained.labels("things"))
    signs = np.array(
        [[1 if trained.labels("things")[one] == [name] else -1 for name in ("cat", "cup", "rocket")] for one in ids]
    )
    return StoredExamples(Store(trained.path), ids), signs


def root_sift(vector):
    return np.sqrt(vector / vector.sum())


def carr_by_loops(attributes, layer, bins, signs, count, rounds, cost):
    """Algorithms 1 and 2 for one class. Returns the fused score and the region scores of each image."""
    images = range(len(attributes))
    features = np.array(
        [root_sift(np.concatenate([attributes[i][bins == b].max(axis=0) for b in range(5)])) for i in images]
    )
    region_scores, fused, total = np.zeros(attributes.shape[:2]), 0, 0
    for t in range(rounds):
        if t:
            features = np.array(
                [root_sift(layer[i][np.argsort(-region_scores[i])[:count]].mean(axis=0)) for i in images]
            )
        weights, bias = liblinear(features, signs, cost)
        scores = features @ weights + bias
        error = (np.sum(signs * scores < 0) + 0.5) / (np.sum(signs != 0) + 1)
        alpha = math.log((1 - error) / error)
        fused, total = fused + alpha * scores, total + alpha
        for i in images:
            for k, b in enumerate(bins):
                own = weights if t else weights[1000 * b : 1000 * (b + 1)]
                region_scores[i, k] += alpha * own @ root_sift((layer if t else attributes)[i, k])
    return fused / total, region_scores


@pytest.mark.parametrize(("layer", "rounds"), [("softmax", 2), ("fc1", 3)])
def test_carr_matches_the_papers_algorithms(examples, layer, rounds):
    pictures, signs = examples
    signs = signs * (np.arange(len(signs)) % 5 != 0)[:, None]
    options = TrainingOptions(refine_layer=layer, rounds=rounds, cost=4)
    weights, fitted = carr.fit(pictures, signs[:, None], options)
    values, boxes = map(np.concatenate, zip(*carr.decide(pictures, weights, options)))
    attributes, codes = (
        np.concatenate([block.codes(name) for block in pictures.regions()]) for name in ("softmax", layer)
    )
    grid = next(pictures.regions()).boxes[0]
    bins = np.array([sum(area > edge for edge in (1 / 16, 1 / 8, 1 / 4, 1 / 2)) for area in areas(grid)])
    for column in range(3):
        expected, regions = carr_by_loops(attributes, codes, bins, signs[:, column], 4, rounds, 4)
        np.testing.assert_allclose(values[:, column], expected, atol=0.03)
        np.testing.assert_allclose(fitted[:, 0, column], expected, atol=0.03)
        telling = [np.argmax((row - (row.max() + row.min()) / 2) * areas(grid)) for row in regions]
        assert (boxes[:, column] == grid[telling]).all(axis=1).mean() > 0.85


def test_carrs_folds_are_whole_trainings_that_never_see_their_test_labels(examples):
    pictures, signs = examples
    fold, options = signs * (np.arange(len(signs)) % 3 != 0)[:, None], TrainingOptions(cost=4)
    together = carr.fit(pictures, np.stack([signs, fold], axis=1), options)[1][:, 1]
    weights, _ = carr.fit(pictures, fold[:, None], options)
    np.testing.assert_allclose(
        np.concatenate([one.values for one in carr.decide(pictures, weights, options)]), together, atol=0.02
    )


def test_pca_svm_matches_scikit_learn(examples):
    (pictures, signs), options = examples, TrainingOptions(cost=4)
    weights, fitted = pca_svm.fit(pictures, signs[:, None], options)
    with stored_maps(pictures, options) as maps:
        features = PCA(len(maps) - 1, svd_solver="full").fit_transform(unit(maps.reshape(len(maps), -1).astype(float)))
    slope, bias = liblinear(features, signs[:, 0], 4)
    np.testing.assert_allclose(fitted[:, 0, 0], features @ slope + bias, atol=0.02)
    np.testing.assert_allclose(
        np.vstack([one.values for one in pca_svm.decide(pictures, weights, options)]), fitted[:, 0], atol=0.02
    )


def test_augmentation_trains_on_sixteen_views(trained, labelled):
    options = TrainingOptions(augment=True, stage="res4f", folds=0)
    few = {path: path.parent.name for path in (labelled / "train").glob("*/*[01].jpg")}
    trained.train("augmented", few, method="pca-svm", options=options)
    assert all(f"/{one.label}/" in one.path for one in trained.classify("augmented", labelled / "test"))
    trained.delete_classifier("augmented")
