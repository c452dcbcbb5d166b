"""Any timm model, and features of the user's own."""

import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from benchmarks.direct import extracted
from indexer.arrays import unit
from indexer.features.model_embedding import ModelEmbedding
from indexer.models.custom import find_model
from indexer.models.downloads import model_file
from indexer.runtime import quantise
from indexer.runtime.cpu import OnnxEngine
from indexer.runtime.cuda import TorchEngine
from retrieval import Collection, LookalikeError, TrainingOptions, VectorFeature
from tests.photos import counts, names, photo, run, run_json, shots
from tests.test_features import TORCH_DEVICES

MODEL = "resnet18.a1_in1k"


@pytest.fixture(scope="module")
def model():
    return find_model(MODEL)


def test_a_hub_model_searches_deduplicates_and_classifies(collection, photos, labelled):
    photo("coffee").reduce(2).save(photos / "small.jpg")
    assert run_json(collection, "index", photos, "--model", f"timm/{MODEL}")[0]["added"] == 13
    assert (collection.info().model, "patches" in collection.info().features) == (MODEL, False)
    for feature in (None, "model"):
        assert names(collection.search(photo("motorcycle_left").reduce(2), feature=feature, top=2)) == [
            "motorcycle_left",
            "motorcycle_right",
        ]
    assert [names(group.pictures) for group in collection.duplicates()] == [["coffee", "small"]]
    collection.train("things", labelled / "train")
    assert all(f"/{one.label}/" in one.path for one in collection.classify("things", labelled / "test"))
    assert collection.index(model=MODEL).added == 0
    with pytest.raises(LookalikeError, match=f"with the model {MODEL}: change it with lookalike convert fast"):
        collection.index(preset="fast")
    collection.convert("fast")
    assert (collection.info().model, collection.check().repaired) == (None, [])


@pytest.mark.parametrize("device", TORCH_DEVICES)
def test_both_engines_give_the_models_own_embedding(model, samples, device):
    paths = sorted(samples.iterdir())
    net = timm.create_model(
        MODEL, pretrained=True, pretrained_cfg_overlay={"file": str(model_file(model))}, num_classes=0
    )
    pixels = np.stack([Image.open(path).resize((224, 224)) for path in paths]) / np.float32(255)
    normalised = (pixels - np.float32(net.pretrained_cfg["mean"])) / np.float32(net.pretrained_cfg["std"])
    with torch.no_grad():
        plain = unit(net.eval()(torch.from_numpy(normalised).permute(0, 3, 1, 2)).numpy())
    feature = ModelEmbedding(model)
    for engine in (OnnxEngine(2), TorchEngine(device)):
        found = feature.decode(extracted([feature], engine, paths)["model"])
        assert (found * unit(plain - plain.mean(axis=0))).sum(axis=1).min() > 0.9


def test_a_local_file_is_known_by_its_content(model, collection, photos, tmp_path):
    file = shutil.copyfile(model_file(model), tmp_path / f"{MODEL}.safetensors")
    collection.index(photos, model=file)
    moved = file.rename(tmp_path / "mine.safetensors")
    assert counts(collection.index(model=moved)) == {"unchanged": 12}
    assert collection.info().model == str(moved)
    assert ModelEmbedding(find_model(moved, model)).key == ModelEmbedding(model).key


def test_bad_models_get_a_clear_message(collection, photos, tmp_path):
    assert b"did you mean resnet18" in run(collection, "index", photos, "--model", "resnett18", status=1).stderr
    (tmp_path / "model.pth").touch()
    for choice, message in ((tmp_path / "model.pth", "may hold code"), (tmp_path / "x.safetensors", "no model file")):
        with pytest.raises(LookalikeError, match=message):
            collection.index(photos, model=choice)
    assert collection.info().roots == []


@pytest.mark.parametrize(("outlier", "precision"), [(1, "int8"), (1e4, "float32")])
def test_int8_is_used_only_if_it_agrees(tmp_path, outlier, precision):
    """One huge input, which the weights ignore, leaves int8 no steps for the others."""
    import onnx.parser

    chance = np.random.default_rng(0)
    graph = '<ir_version: 9, opset_import: ["": 20]> g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }'
    network = onnx.parser.parse_model(graph)
    weights = chance.standard_normal((64, 64), np.float32) * (np.arange(64) > 0)[:, None]
    network.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    inputs = chance.standard_normal((12, 64), np.float32)
    inputs[:, 0] = outlier
    assert quantise.if_faithful(network, inputs, tmp_path / "chosen.onnx").startswith(f"It runs in {precision}")
    operators = {node.op_type for node in onnx.load(tmp_path / "chosen.onnx").graph.node}
    assert ("MatMulInteger" in operators) == (precision == "int8")


class Colours(VectorFeature):
    name = "colours"

    def __init__(self):
        self.seen = 0

    def embed(self, squares):
        self.seen += len(squares)
        means = squares.mean(axis=(1, 2))
        return np.hstack([means - means.mean(axis=1, keepdims=True), np.ones((len(squares), 1))])


def test_a_feature_of_ones_own_is_computed_searched_and_trained_on(indexed, photos, labelled):
    colours = Colours()
    with Collection(indexed.path, features=[colours]) as mine:
        assert counts(mine.index()) == {"updated": 12}
        assert names(mine.search(Image.new("RGB", (9, 9), (52, 61, 82)), feature="colours", top=1)) == ["rocket"]
        shots("chelsea", photos, 2, seed=5)
        indexed.index()  # By a program that does not know the feature.
        assert (counts(mine.index()), colours.seen) == ({"updated": 2, "unchanged": 12}, 15)
        mine.train("things", labelled / "train", options=TrainingOptions(feature="colours"))
        assert {one.label for one in mine.classify("things", labelled / "test/rocket")} == {"rocket"}
    with pytest.raises(LookalikeError, match="no feature 'colours'"):
        indexed.classify("things")

    class Newer(Colours):
        version = 2

    with Collection(indexed.path, features=[Newer()]) as mine:
        assert counts(mine.index()) == {"updated": 32}
        with pytest.raises(LookalikeError, match="train it again"):
            mine.classify("things")


def test_a_feature_that_gives_nan_stores_nothing(photos, tmp_path):
    class Failing(Colours):
        def embed(self, squares):
            is_grey = (squares[..., 0] == squares[..., 1]).all()
            return super().embed(squares) * (np.nan if is_grey else 1)

    with Collection(tmp_path / "mine", features=[Failing()]) as mine:
        report = mine.index(photos, preset="fast")
        assert set(names(report.failed)) == {"brick", "camera", "coins", "grass", "gravel"}
        assert np.isfinite([hit.score for hit in mine.search(photos / "coffee.jpg", feature="colours")]).all()
