import math
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.svm import LinearSVC

from indexer.arrays import unit
from indexer.boxes import areas, cell_shares, turned
from indexer.features.patches import Patches
from indexer.features.pooling import pool
from indexer.runtime.model_cache import resnet_head
from indexer.store.store import Store
from retrieval import PRESETS, Collection, LookalikeError, Pooling, TrainingOptions
from retrieval.classify.examples import StoredExamples
from retrieval.classify.methods import carr, linear, pca_svm
from retrieval.classify.methods.choice import default_method, settled_options, variant_name
from retrieval.classify.methods.context import map_contexts, plan_of
from retrieval.classify.methods.map_store import maps_file
from retrieval.classify.whitening import fit_whitening

COST = 4


def liblinear(features, signs):
    model = LinearSVC(C=COST, tol=1e-7, max_iter=100_000).fit(features[signs != 0], signs[signs != 0])
    return model.coef_[0], model.intercept_[0]


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("trained")) as collection:
        collection.train("things", labelled / "train", options=TrainingOptions(folds=0))
        yield collection


@pytest.fixture(scope="module")
def examples(trained):
    return StoredExamples(Store(trained.path), sorted(trained.labels("things")), keep_maps=True)


@pytest.fixture(scope="module")
def signs(trained, examples):
    labels = trained.labels("things")
    return np.array([[1 if labels[one] == [name] else -1 for name in ("cat", "cup", "rocket")] for one in examples.ids])


def decided(method, examples, weights, options):
    return np.vstack([block.values for block in method.decide(examples, weights, options)])


def root_sift(vector):
    return np.sign(vector) * np.sqrt(np.abs(vector) / np.abs(vector).sum())


def centred_unit(vector):
    return unit(vector - vector.mean())


def scale_of(box):
    return sum(areas(box) > edge for edge in (1 / 16, 1 / 8, 1 / 4, 1 / 2))


def pool_attributes(codes, boxes, normalisation):
    scales = np.array([scale_of(box) for box in boxes])
    maxima = [codes[scales == scale].max(axis=0) for scale in range(5)]
    if normalisation == "rootsift":
        return root_sift(np.concatenate(maxima))
    return unit(np.concatenate([centred_unit(one) * weight for one, weight in zip(maxima, (0.5, 0.6, 0.8, 1, 1.2))]))


def test_log_attributes_are_the_whitened_logarithm_of_the_soft_max(examples):
    regions = next(examples.regions())
    logarithms = np.log(regions.codes("softmax", temperature=1)[0].astype(float) + 1e-300)
    logarithms -= logarithms.mean(axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(resnet_head()[0], full_matrices=False)
    whitened = logarithms @ axes.T / np.sqrt(sizes**2 + 0.3 * np.mean(sizes**2)) @ axes
    np.testing.assert_allclose(regions.log_attributes()[0], whitened, atol=2e-3)
    expected = pool_attributes(np.array([root_sift(code) for code in whitened]), regions.boxes[0], "log")
    np.testing.assert_allclose(pool(regions, Pooling(normalisation="log"))[0], expected, atol=1e-3)


def test_region_codes_of_res4f_follow_the_full_map(examples):
    with maps_file(examples.sample(1), TrainingOptions(stage="res4f")) as path:
        (full,) = np.load(path).astype(np.float32)
    regions = next(examples.regions())
    expected = cell_shares(regions.boxes[0], 14) @ full.reshape(len(full), -1).T
    deviations = [unit((codes - codes.mean(axis=0)).ravel()) for codes in (regions.res4f()[0], expected)]
    assert deviations[0] @ deviations[1] > 0.6  # The cell map keeps 96 of 1,024 axes.
    assert unit(regions.res4f()[0].mean(axis=0)) @ unit(expected.mean(axis=0)) > 0.97


def test_presets_choose_the_normalisation_and_each_has_an_index_of_its_own(examples):
    spaces = [examples.features.space(Pooling(normalisation=name)) for name in (None, "log", "rootsift")]
    assert spaces[0].key == spaces[1].key != spaces[2].key
    for preset, normalisation in (("fast", "log"), ("paper", "rootsift")):
        options = settled_options("linear", PRESETS[preset], TrainingOptions("da-multi"))
        assert options.feature.normalisation == normalisation
    assert Pooling(threshold=0.1).settled(prefer_log=True).normalisation == "rootsift"
    with pytest.raises(LookalikeError, match="no threshold"):
        Pooling(threshold=0.1, normalisation="log")


def test_patch_regions_are_means_of_patches(examples):
    plan = plan_of(examples.recipe, settled_options("carr", examples.recipe, TrainingOptions(multi_label=True)))
    codes = next(map_contexts(lambda context: context.first_codes, examples, plan))[0]
    patches = examples.features[Patches]
    cells = patches.decode(next(examples.blobs([patches], 1))[0]).reshape(8, 8, -1)
    cells = cells - 0.3 * cells.mean(axis=(0, 1))
    for code, (left, top, right, bottom) in zip(codes, np.round(plan.boxes * 8).astype(int), strict=True):
        np.testing.assert_allclose(code, unit(cells[top:bottom, left:right].mean(axis=(0, 1))), atol=1e-5)


class CarrByLoops:
    """Algorithms 1 and 2 for one class, an image and a region at a time."""

    def __init__(self, examples, options):
        self.options = options
        plan = plan_of(examples.recipe, options)
        contexts = list(map_contexts(lambda context: context, examples, plan))
        self.boxes = contexts[0].regions.boxes[0]
        self.turns = np.concatenate([context.regions.turns for context in contexts])
        self.first_codes = np.concatenate([context.first_codes for context in contexts])
        self.refining_codes = np.concatenate([context.refining_codes for context in contexts])
        self.descriptors = np.concatenate([context.descriptor for context in contexts])
        if self.descriptors.size:
            weight = 1 if options.refine_layer == "resfeats" else 0.5
            self.descriptors = weight * fit_whitening(self.descriptors)(self.descriptors)
        self.attribute_weight = 0.5 if options.refine_layer == "resfeats" else 1

    def normalised(self, layer, code):
        if layer in ("resfeats", "patches"):
            return code if layer == "resfeats" else unit(code)
        if self.options.feature.normalisation == "rootsift":
            return root_sift(code)
        return centred_unit(code if layer == "softmax" else root_sift(code))

    def pool_all(self, image):
        codes = self.first_codes[image]
        if self.options.feature.layer == "patches":
            return unit(codes.max(axis=0))
        return self.attribute_weight * pool_attributes(codes, self.boxes, self.options.feature.normalisation)

    def pool_context(self, image, scores):
        best = np.argsort(-scores)[: math.ceil(self.options.beta * len(self.boxes))]
        operator = {"max": np.max, "average": np.mean}[self.options.refine_operator]
        return self.normalised(self.options.refine_layer, operator(self.refining_codes[image, best], axis=0))

    def region_score(self, round_number, weights, image, region):
        if round_number:
            return weights @ self.normalised(self.options.refine_layer, self.refining_codes[image, region])
        layer = self.options.feature.layer
        if layer != "patches":
            weights = np.split(weights, 5)[scale_of(self.boxes[region])] * self.attribute_weight
        if self.options.positive_evidence:
            weights = np.maximum(weights, 0)
        return weights @ self.normalised(layer, self.first_codes[image, region])

    def train(self, signs):
        """Each image's score, and those of its regions."""
        images = range(len(signs))
        region_scores = np.zeros((len(signs), len(self.boxes)))
        votes = []
        for number in range(self.options.rounds):
            pooled = [self.pool_context(at, region_scores[at]) if number else self.pool_all(at) for at in images]
            features = np.hstack([self.descriptors, pooled])
            weights, bias = liblinear(features, signs)
            scores = features @ weights + bias
            error = (np.sum(signs * scores < 0) + 0.5) / (np.sum(signs != 0) + 1)
            alpha = math.log((1 - error) / error)
            votes.append((alpha, scores))
            for image, region in np.ndindex(region_scores.shape):
                score = self.region_score(number, weights[self.descriptors.shape[1] :], image, region)
                region_scores[image, region] += alpha * score
        alphas, scores = zip(*(votes if self.options.fuse else votes[-1:]))
        return np.average(scores, axis=0, weights=alphas), region_scores

    def telling_box(self, image, scores):
        if self.options.feature.layer == "patches":
            strong = self.boxes[scores >= scores.max() - 0.1 * np.ptp(scores)]
            box = np.concatenate([strong[:, :2].min(axis=0), strong[:, 2:].max(axis=0)])
        else:
            box = self.boxes[np.argmax((scores - (scores.max() + scores.min()) / 2) * areas(self.boxes))]
        return turned(box, -self.turns[image])


@pytest.mark.parametrize(
    "variant",
    [
        {"refine_layer": "softmax", "multi_label": True},
        {"refine_layer": "fc1", "multi_label": True, "rounds": 3, "refine_operator": "max"},
        {"refine_layer": "fc1", "multi_label": True, "positive_evidence": True},
        {"refine_layer": "softmax"},
        {"refine_layer": "fc1", "beta": 0.1},
        {"refine_layer": "resfeats"},
        {"refine_layer": "patches"},
        {"refine_layer": "patches", "feature": "da-multi", "fuse": True, "rounds": 2},
    ],
    ids=lambda variant: "-".join(map(str, variant.values())),
)
def test_carr_matches_the_papers_algorithms(examples, signs, variant):
    signs = signs * (np.arange(len(signs)) % 5 != 0)[:, None]
    options = settled_options("carr", examples.recipe, TrainingOptions(cost=COST, **variant))
    weights, fitted = carr.fit(examples, signs[:, None], options)
    values, boxes = map(np.concatenate, zip(*carr.decide(examples, weights, options)))
    oracle = CarrByLoops(examples, options)
    for column in (0, 2):
        expected, region_scores = oracle.train(signs[:, column])
        np.testing.assert_allclose(values[:, column], expected, atol=0.03)
        np.testing.assert_allclose(fitted[:, 0, column], expected, atol=0.03)
        telling = [oracle.telling_box(image, scores) for image, scores in enumerate(region_scores)]
        assert np.isclose(boxes[:, column], telling).all(axis=1).mean() > 0.75


@pytest.mark.parametrize("layer", ["resfeats", "patches"])
def test_carrs_folds_are_whole_trainings_that_never_see_their_test_labels(examples, signs, layer):
    fold = signs * (np.arange(len(signs)) % 3 != 0)[:, None]
    options = settled_options("carr", examples.recipe, TrainingOptions(cost=COST, refine_layer=layer, rounds=2))
    _, together = carr.fit(examples, np.stack([signs, fold], axis=1), options)
    weights, _ = carr.fit(examples, fold[:, None], options)
    np.testing.assert_allclose(decided(carr, examples, weights, options), together[:, 1], atol=0.02)


@pytest.mark.parametrize(
    ("method", "stored", "meaning"),
    [
        (carr, '{"multi_label":true,"rounds":2}', {"refine_layer": "fc1", "rounds": 2, "fuse": True}),
        (carr, '{"multi_label":false,"rounds":2}', {"refine_layer": "resfeats", "rounds": 2, "fuse": True}),
        (linear, '{"feature":"da-multi","rounds":2}', {}),
    ],
)
def test_options_stored_by_the_first_release_still_mean_root_sift(examples, signs, method, stored, meaning):
    spelled_out = TrainingOptions(Pooling(normalisation="rootsift", temperature=4), cost=COST, **meaning)
    weights, fitted = method.fit(examples, signs[:, None], spelled_out)
    options = msgspec.json.decode(stored, type=TrainingOptions)
    np.testing.assert_allclose(decided(method, examples, weights, options), fitted[:, 0], atol=0.01)


@pytest.mark.parametrize(
    ("recipe", "options", "name"),
    [
        (PRESETS["balanced"], {}, "linear SVM on joined"),
        (PRESETS["balanced"], {"multi_label": True}, "CARR on DINOv2 patches, 4 rounds, final classifier"),
        (PRESETS["balanced"], {"multi_label": True, "feature": "da-single"}, "linear SVM on da-single"),
        (PRESETS["balanced"].vary(network="vgg16"), {"multi_label": True}, "CARR, DA+FC1, 3 rounds, positive evidence"),
        (PRESETS["fast"], {"multi_label": True, "refine_layer": "fc1"}, "CARR, DA+FC1"),
        (PRESETS["fast"], {"beta": 0.1}, "CARR, hybrid with the descriptor, beta 0.1"),
        (PRESETS["paper"], {}, "CARR, DA+FC1"),
        (PRESETS["paper"], {"multi_label": True}, "CARR, DA+FC1"),
    ],
)
def test_the_default_method_suits_the_preset_and_the_labels(recipe, options, name):
    options = TrainingOptions(**options)
    method = default_method(recipe, options)
    assert variant_name(method, recipe, settled_options(method, recipe, options)) == name


def test_very_many_pictures_get_a_linear_classifier_by_default():
    assert default_method(PRESETS["balanced"], TrainingOptions(multi_label=True), pictures=100_000) == "linear"


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("linear", {"beta": 0.1}, "beta belongs to carr"),
        ("carr", {"augment": True}, "augment belongs to pca-svm and scnn"),
        ("scnn", {"feature": "resfeats"}, "feature belongs to linear and carr"),
        ("carr", {"refine_layer": "patches"}, "patches come from DINOv2"),
        ("carr", {"feature": "resfeats"}, "starts from pooled regions"),
        ("pca-svm", {"network": "vgg16"}, "come from a ResNet"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(method, options, message):
    with pytest.raises(LookalikeError, match=message):
        settled_options(method, PRESETS["fast"], TrainingOptions(**options))


@pytest.mark.parametrize("channel_maxima", [None, True])
def test_pca_svm_matches_scikit_learn(examples, signs, channel_maxima):
    options = TrainingOptions(cost=COST, channel_maxima=channel_maxima)
    weights, fitted = pca_svm.fit(examples, signs[:, None], options)
    with maps_file(examples, options) as path:
        maps = np.load(path).astype(float)
    rows = unit(maps.reshape(len(maps), -1))
    if channel_maxima:
        rows = np.hstack([rows, 2**0.5 * unit(maps.max(axis=(2, 3)) ** 0.5)])
    features = PCA(len(maps) - 1, svd_solver="full").fit_transform(rows)
    slope, bias = liblinear(features, signs[:, 0])
    np.testing.assert_allclose(fitted[:, 0, 0], features @ slope + bias, atol=0.02)
    np.testing.assert_allclose(decided(pca_svm, examples, weights, options), fitted[:, 0], atol=0.02)
    assert {path.suffix for path in examples.maps_cache.iterdir()} == {".npy"}


def test_augmentation_trains_on_sixteen_views_and_averages_them(trained, examples, signs):
    rows = np.concatenate([np.flatnonzero(column > 0)[:1] for column in signs.T])
    few = StoredExamples(Store(trained.path), [examples.ids[row] for row in rows])
    options = TrainingOptions(augment=True, cost=COST)
    with maps_file(few, options) as path:
        views = unit(np.load(path).reshape(3 * 16, -1).astype(float))
    assert (views @ views.T)[np.triu_indices(len(views), 1)].max() < 0.99
    features = PCA(len(views) - 1, svd_solver="full").fit_transform(views)
    slope, bias = liblinear(features, signs[rows, 0].repeat(16))
    expected = (features @ slope + bias).reshape(3, 16).mean(axis=1)
    weights, fitted = pca_svm.fit(few, signs[rows, None], options)
    np.testing.assert_allclose(fitted[:, 0, 0], expected, atol=0.02)
    np.testing.assert_allclose(decided(pca_svm, few, weights, options)[:, 0], expected, atol=0.02)


def test_the_shallow_cnn_keeps_torch_out_of_the_process(trained, labelled):
    script = """
import sys
from retrieval import Collection, TrainingOptions
with Collection(sys.argv[1], device="cpu") as collection:
    collection.train("shallow", sys.argv[2] + "/train", method="scnn", options=TrainingOptions(folds=0))
    for prediction in collection.classify("shallow", sys.argv[2] + "/test"):
        print(prediction.label, prediction.path)
assert "torch" not in sys.modules
"""
    output = subprocess.check_output([sys.executable, "-c", script, trained.path, labelled], text=True)
    predictions = [line.split(" ", 1) for line in output.splitlines()]
    assert len(predictions) == 6
    assert all(label == Path(path).parent.name for label, path in predictions)
