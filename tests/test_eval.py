import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from benchmarks.composites import write_voc
from eval import runs, tables
from eval.datasets import classes, corals, instances, voc
from eval.experiment import Experiment
from eval.names import TABLES
from eval.ranking import trapezoid_precision
from indexer.sync import extraction
from retrieval import PRESETS, LookalikeError, TrainingOptions
from retrieval.classify.metrics import average_precision
from tests.photos import CLASSES, photo, run_json, shots

FAST = PRESETS["fast"]


def test_average_precision_by_hand():
    assert trapezoid_precision([False, True], 1) == 0.25
    assert trapezoid_precision([True, False, True], 2) == pytest.approx((1 + (1 / 2 + 2 / 3) / 2) / 2)
    signs, decisions = np.array([1, -1, 0, -1, 1, 1]), -np.arange(6.0)
    assert average_precision(signs, decisions) == pytest.approx((1 + 0.6 + 0.6) / 3)
    assert average_precision(signs, decisions, eleven_points=True) == pytest.approx((4 * 1 + 7 * 0.6) / 11)


def test_holidays_from_its_archives_and_ukb_without_thumbnails(collection, tmp_path):
    for number, name in enumerate(CLASSES.values()):
        for view, path in enumerate(shots(name, tmp_path / "views", 4)):
            for target in (
                f"jpg{number % 2}/jpg/1{number:03}0{view}.jpg",
                f"ukb/full/ukbench{4 * number + view:05}.jpg",
            ):
                (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, tmp_path / target)
    (tmp_path / "ukb/thumbnails").mkdir()
    (tmp_path / "ukb/thumbnails/ukbench00000.jpg").touch()
    for name in ("jpg0", "jpg1"):
        shutil.make_archive(tmp_path / "holidays" / name, "gztar", tmp_path / name)
    for name, folder, paper in (("holidays", "holidays", 86.1), ("UKBench", "ukb", 94.2)):
        (result,) = run_json(collection, "eval", name, tmp_path / folder, "--preset", "fast")
        assert (result["value"], result["images"], result["complete"], result["paper"]) == (100, 12, False, paper)
    assert not collection.path.exists()
    assert [result.paper for result in runs.reproduce("da-table5", tmp_path, FAST)] == [85.1, 86.1, 93.5, 94.2]
    with pytest.raises(LookalikeError, match=r"100000\.jpg"):
        instances.holidays(tmp_path / "ukb")


@pytest.fixture(scope="module")
def devkit(tmp_path_factory):
    root = tmp_path_factory.mktemp("VOCdevkit")

    def scenes(count, shift):
        for number in range(count):
            scene, things = photo("gravel"), []
            for place, label in enumerate(list(CLASSES)[number % 3 :][: 1 + number % 2]):
                things.append((label, (250 * place + shift, 12 * number, 230, 220)))
                scene.paste(photo(CLASSES[label]).resize((230, 220)), things[-1][1][:2])
            yield scene, things

    write_voc(root / "VOC2007", {"trainval": list(scenes(12, 0)), "test": list(scenes(6, 9))})
    splits = {"train": 6, "val": 3, "trainval": 9, "test": 2}
    write_voc(root / "VOC2012", {name: list(scenes(count, 11 + count)) for name, count in splits.items()})
    return root


def test_voc_with_a_report_joint_training_and_server_files(devkit, tmp_path, monkeypatch):
    (result,) = runs.evaluate(Experiment("voc2007", FAST, "carr"), devkit, report=tmp_path)
    assert (result.value > 95, result.images, set(result.details)) == (True, 18, set(CLASSES))
    assert json.loads((tmp_path / "results.json").read_text())[0]["value"] == result.value
    assert all(
        Image.open(tmp_path / f"{name}.png").width > 300 for name in ("per-class", "confusion", "precision-recall")
    )
    (joint,) = runs.evaluate(Experiment("voc2007", FAST, joint=devkit), devkit)
    assert (joint.images, joint.paper) == (27, 92.5)
    assert runs.evaluate(Experiment("voc2012", FAST), devkit)[0].images == 9
    runs.evaluate(Experiment("voc2012", FAST, server=True), devkit, report=tmp_path)
    lines = (tmp_path / "results/VOC2012/Main/comp2_cls_test_cat.txt").read_text().splitlines()
    assert [(name, float(score) > 0) for name, score in map(str.split, lines)] == [("test0", True), ("test1", False)]
    monkeypatch.setattr(extraction, "progress_bar", lambda *arguments: pytest.fail("a sweep extracted again"))
    (tmp_path / "voc2007").symlink_to(devkit)
    assert len(list(runs.reproduce("da-4.7", tmp_path, FAST))) == 10


def test_recall_of_proposals_rises_with_their_number(devkit):
    results = runs.evaluate(Experiment("proposals", FAST.vary(regions="edgeboxes", region_count=300), limit=6), devkit)
    assert [result.metric for result in results] == ["recall@10", "recall@50", "recall@100", "recall@300"]
    assert results[0].value < results[-1].value
    assert results[-1].value > 60


def test_single_label_benchmarks_on_stand_ins(tmp_path):
    paths = {
        label: shots(name, tmp_path / "mit/Images" / label, 5, prefix="a view ") for label, name in CLASSES.items()
    }
    for name, chosen in (("TrainImages", slice(3)), ("TestImages", slice(3, 5))):
        lines = [f"{label}/{path.name}\r\n" for label in paths for path in paths[label][chosen]]
        (tmp_path / f"mit/{name}.txt").write_text("".join(lines))
    (flowers := tmp_path / "flowers/jpg").mkdir(parents=True)
    for number, path in enumerate((path for group in paths.values() for path in group), 1):
        shutil.copy(path, flowers / f"image_{number:05}.jpg")
    ids = np.arange(1, 16).reshape(3, 5)
    savemat(
        flowers.parent / "setid.mat", {"trnid": ids[:, :2].ravel(), "valid": ids[:, 2], "tstid": ids[:, 3:].ravel()}
    )
    savemat(flowers.parent / "imagelabels.mat", {"labels": np.repeat([1, 2, 3], 5)})
    for name, folder, method in (
        ("mit67", "mit", "linear"),
        ("caltech256", "mit/Images", "pca-svm"),
        ("flowers102", "flowers", "carr"),
    ):
        results = runs.evaluate(Experiment(name, FAST, method, per_class=3), tmp_path / folder)
        assert {(result.value, result.images, result.complete) for result in results} == {(100, 15, False)}


def test_corals_are_patches_around_points(tmp_path):
    (year := tmp_path / "2008").mkdir()
    for number in range(3):
        reef = photo("grass").rotate(180 * number)
        reef.paste(photo("brick").crop((number, 0, 512, 256)), (0, 256))
        reef.save(year / f"{number}.jpg")
        points = [
            f"{row}; {column}; {label}"
            for row, label in ((5, "TURF"), (400, "sand"), (250, "Off"))
            for column in (60, 500)
        ]
        (year / f"{number}.jpg.txt").write_text("\n".join(["# Row; Col; Label", *points]))
    assert corals.read_points(year / "0.jpg.txt")[:3] == [(5, 60, "Turf"), (5, 500, "Turf"), (400, 60, "Sand")]
    (result,) = runs.evaluate(Experiment("mlc", FAST, patch=96), tmp_path)
    assert (result.value, result.images) == (100, 12)


def test_every_table_has_rows_and_eval_picks_the_matching_figure():
    rows = tables.deep_attribute_tables(PRESETS["paper"]) | tables.resfeats_tables()
    assert {name for name in rows if rows[name]} == set(TABLES)
    cases = [
        ("caltech101", "pca-svm", {}, 94.7),
        ("caltech101", "scnn", {"stage": "res4f"}, 89.4),
        ("caltech101", "scnn", {}, 91.8),
    ]
    for dataset, method, options, paper in [*cases, ("flowers102", "carr", {"refine_layer": "softmax"}, 90.1)]:
        assert tables.closest_published(Experiment(dataset, FAST, method, TrainingOptions(**options))).paper == paper


def test_the_real_lists(data, tmp_path):
    trainval, test = (voc.read_lists(data / "lists/voc2007", "voc2007", split) for split in ("trainval", "test"))
    assert (len(trainval), len(test)) == (5011, 4952)
    assert Counter(signs.get("aeroplane") for signs in test.values()) == {1: 204, 0: 1, None: 4747}
    for listing in (data / "lists/mit67").iterdir():
        shutil.copy(listing, tmp_path)
        for line in listing.read_text().splitlines():
            (path := tmp_path / "Images" / line.strip()).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    assert classes.mit67(tmp_path).complete
    flowers, caltech = classes.flowers(data / "flowers102"), classes.caltech("caltech101", data / "caltech101", 30, 0)
    assert (len(flowers.train), len(flowers.test), len(caltech.train)) == (2040, 1020, 3060)
    assert not caltech.train.keys() & caltech.test.keys()


@pytest.mark.parametrize(("feature", "least"), [(None, 89), ("da-multi", 70)])
def test_holidays_accuracy_holds(data, feature, least):
    (result,) = runs.evaluate(Experiment("holidays", FAST, options=TrainingOptions(feature)), data / "holidays")
    assert (result.images, result.value > least) == (547, True)
