import subprocess
import sys

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file

from benchmarks.direct import extracted
from indexer import boxes
from indexer.arrays import unit
from indexer.choices import LAYOUTS, OPERATORS
from indexer.decode.source import from_bytes
from indexer.errors import LookalikeError
from indexer.features.codec import pack_cells, unpack_cells
from indexer.features.descriptor import descriptors
from indexer.features.maps import Maps
from indexer.features.pooling import Pooling, pool_codes
from indexer.features.proposals import propose
from indexer.features.regions import Regions
from indexer.features.registry import features_of
from indexer.models import graphs, networks
from indexer.models.downloads import model_file
from indexer.models.graph import Graph
from indexer.presets import PRESETS
from indexer.runtime.cpu import OnnxEngine
from indexer.runtime.cuda import TorchEngine
from indexer.runtime.fusing import FusedAttention, fuse_blocks
from indexer.runtime.outliers import fold_norms, scale_outlying_tokens
from indexer.runtime.squares import square
from tests.photos import encoded, photo

TUNED = OnnxEngine(2)
needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
TORCH_DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def describe(recipe, engine, images):
    return extracted(features_of(recipe), engine, images)


def files_of(*names):
    return [encoded(photo(name), quality=95) for name in names]


def regions_of(recipe, blobs):
    return Regions(recipe, blobs["descriptor"], blobs["regions"])


@pytest.mark.parametrize("device", TORCH_DEVICES)
@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_the_tuned_path_agrees_with_torch(preset, device, samples):
    recipe, sources = PRESETS[preset], sorted(samples.iterdir())
    tuned, exact = (
        descriptors(describe(recipe, engine, sources)["descriptor"], recipe.transformer)
        for engine in (TUNED, TorchEngine(device))
    )
    assert np.diag(tuned @ exact.T).min() > 0.94
    assert np.diag(tuned @ exact.T).mean() > 0.97
    assert ((tuned @ exact.T).argmax(axis=1) == np.arange(len(sources))).all()


@pytest.mark.parametrize("graph", [Graph("dinov2-small", "second-opinion"), Graph("siglip", "image")], ids=str)
@torch.no_grad()
def test_rewriting_a_transformer_for_export_keeps_its_function(graph):
    module = graphs.build(graph)
    pixels = torch.tensor(square(photo("coffee"), graph.side))[None]
    expected = module(pixels)
    fold_norms(module)
    fuse_blocks(module)
    scale_outlying_tokens(module, pixels)
    assert sum(isinstance(part, FusedAttention) for part in module.modules()) == 12
    for output, original in zip(module(pixels), expected, strict=True):
        torch.testing.assert_close(output, original, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("device", TORCH_DEVICES)
def test_torch_loads_like_pillow_and_a_bad_file_shifts_nothing(device):
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        files.append(encoded(photo("chelsea"), exif=exif))
    files[3:3] = [b"junk", encoded(photo("coffee"), "PNG"), files[0][:700] + b"\xff\xc4\0\0\xff\xd9"]
    for sources in ([from_bytes(data) for data in files], [from_bytes(data) for data in files[:5] + files[6:]]):
        (expected, wanted), (pixels, outcomes) = TUNED.load(sources, 224), TorchEngine(device).load(sources, 224)
        assert list(map(str, outcomes)) == list(map(str, wanted))
        assert np.abs(pixels.cpu().numpy() - expected.astype(int)).mean(axis=(1, 2, 3)).max() < 2


@pytest.mark.parametrize("device", TORCH_DEVICES)
def test_torch_crops_and_turns_like_pillow(device):
    engine, image, grid = TorchEngine(device), square(photo("coffee"), 512), boxes.grid_boxes(12)
    crops = TUNED.crop(image, grid, 224)
    assert np.abs(engine.fetch(engine.crop(engine.put(image), grid, 224)) - crops.astype(int)).mean() < 2
    assert (engine.fetch(engine.turn(engine.put(crops), np.arange(12))) == TUNED.turn(crops, np.arange(12))).all()


def test_stored_region_codes_follow_the_exact_map():
    recipe, sources = PRESETS["fast"], files_of("chelsea", "coffee", "motorcycle_left")
    stored, net = regions_of(recipe, describe(recipe, TUNED, sources)).codes("fc3"), networks.ResNet("resnet50").eval()
    with torch.no_grad():
        maps = net.last_map(torch.from_numpy(TUNED.load(list(map(from_bytes, sources)), 224)[0]))
        for number, (left, top, right, bottom) in enumerate((boxes.grid_boxes(140) * 7).round().astype(int)):
            exact = net.net.fc(maps[:, :, top:bottom, left:right].mean((2, 3))).numpy()
            least = 0.97 if right - left >= 5 else 0.6
            assert (unit(exact) * unit(stored[:, number])).sum(axis=1).min() > least


@pytest.mark.parametrize(
    "changes",
    [
        {"network": "vgg16", "codes": "literal", "regions": "edgeboxes"},
        {"network": "resnet18", "codes": "shared", "regions": "selective-search", "layers": ("pool5", "fc1", "fc2")},
        {"regions": "edgeboxes"},
    ],
)
def test_every_kind_of_code_sees_the_cat(changes):
    recipe = PRESETS["fast"].vary(region_count=12, **changes)
    regions = regions_of(recipe, describe(recipe, TUNED, files_of("chelsea")))
    assert 281 <= regions.codes("softmax", 1)[0].mean(axis=0).argmax() <= 285
    assert regions.codes("fc1").shape == (1, 12, {"vgg16": 4096, "resnet18": 512, "resnet50": 2048}[recipe.network])


def test_networks_without_a_download_take_weights_from_a_folder(tmp_path, monkeypatch, samples):
    monkeypatch.setenv("LOOKALIKE_WEIGHTS", str(tmp_path))
    with pytest.raises(LookalikeError, match="LOOKALIKE_WEIGHTS/alexnet"):
        model_file("alexnet")
    models = {name: torchvision.models.get_model(name).eval() for name in ("alexnet", "resnet152")}
    for name, model in {**models, "resnet50": models["alexnet"]}.items():
        (tmp_path / name).mkdir()
        save_file(model.state_dict(), tmp_path / name / "model.safetensors")
    engine, pixels = TorchEngine("cpu"), torch.tensor(square(photo("coffee"), 224)[None])
    for name, model in models.items():
        expected = model(networks.Normalise()(pixels)).detach().numpy()
        assert (unit(engine.run(Graph(name, "layers"), pixels)[3]) @ unit(expected).T).item() > 0.9999
    res3d = Maps("resnet152", "res3d")
    assert res3d.decode(extracted([res3d], engine, [samples / "coffee.jpg"])["maps"]).shape == (1, 512, 28, 28)
    assert engine.run(Graph("alexnet", "boxes"), pixels, boxes.grid_boxes(5))[0].shape == (5, 9216)
    with pytest.raises(LookalikeError, match="not the file published"):
        model_file("resnet50")


@pytest.mark.parametrize("turns", range(4))
def test_sideways_photos_are_described_upright(turns):
    sources = [encoded(photo(name).rotate(90 * turns, expand=True)) for name in ("astronaut", "rocket")]
    assert describe(PRESETS["balanced"], TUNED, sources)["orientation"] == [bytes([-turns % 4])] * 2


@pytest.mark.parametrize("method", ["edgeboxes", "selective-search"])
def test_proposals_cover_an_object_and_survive_a_blank(method):
    scene = Image.new("RGB", (512, 512), "grey")
    assert propose(np.asarray(scene), 20, method, 30).shape == (30, 4)
    scene.paste(photo("coffee").resize((170, 120)), (290, 50))
    found = propose(np.asarray(scene), 1, method, 50)
    assert boxes.overlaps(np.array([[290, 50, 460, 170]]) / 512, found).max() > 0.7
    assert found.min() >= 0
    assert found.max() <= 1


def groups_by_loop(box, layout):
    area, x, y = (box[2] - box[0]) * (box[3] - box[1]), (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    if layout == "multi":
        return [
            low < area <= high
            for low, high in ((0, 1 / 16), (1 / 16, 1 / 8), (1 / 8, 1 / 4), (1 / 4, 1 / 2), (1 / 2, 1))
        ]
    sides = {"single": [1], "pyramid": [1, 2], "pyramid4": [1, 2, 4]}[layout]
    cells = [
        i <= x * side < i + 1 and j <= y * side < j + 1 for side in sides for i in range(side) for j in range(side)
    ]
    return cells + ([0.25 <= x <= 0.75 and 0.25 <= y <= 0.75] if layout == "pyramid" else [])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 999), st.sampled_from(LAYOUTS), st.sampled_from(OPERATORS), st.sampled_from([0, 0.6]), st.booleans()
)
def test_pooling_matches_a_loop(seed, layout, operator, threshold, same_boxes):
    chance = np.random.default_rng(seed)
    codes, corners = (
        chance.random((3, 9, 5), np.float32),
        np.sort(chance.random((1 if same_boxes else 3, 9, 2, 2)), axis=2),
    )
    places = corners.reshape(-1, 9, 4)
    for at, pooled in enumerate(pool_codes(codes, places, Pooling("softmax", operator, layout, threshold))):
        expected = []
        for members in np.array([groups_by_loop(box, layout) for box in places[at % len(places)]]).T:
            expected += (
                list({"max": np.max, "average": np.mean}[operator](codes[at, members], 0)) if members.any() else [0] * 5
            )
        kept = np.array([value if value >= threshold else 0 for value in expected])
        np.testing.assert_allclose(pooled, np.sqrt(kept / max(kept.sum(), 1e-12)), atol=1e-5)


def test_cells_survive_packing():
    cells = np.random.default_rng(0).standard_normal((2, 49, 32), np.float32) * np.linspace(1, 9, 32, dtype="f4") + 3
    mean, differences = unpack_cells(pack_cells(cells), 49)
    assert np.linalg.norm(mean[:, None] + differences - cells) < 0.12 * np.linalg.norm(cells - 3)


@pytest.mark.parametrize("turns", range(4))
def test_boxes_turn_with_their_picture(turns):
    mask = np.zeros((10, 10))
    mask[1:3, 4:9] = 1
    left, top, right, bottom = (boxes.turned(np.array([0.4, 0.1, 0.9, 0.3]), turns) * 10).round().astype(int)
    assert np.rot90(mask, turns)[top:bottom, left:right].sum() == (right - left) * (bottom - top) == 10


def test_extraction_imports_without_the_store():
    code = "import sys; sys.modules.update(faiss=None, sqlalchemy=None)\n"
    code += "import indexer.runtime.cuda, indexer.workers.process"
    subprocess.run([sys.executable, "-c", code], check=True)
