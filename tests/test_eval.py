import io
import json
import ntpath
import shutil
import tarfile
import zipfile
from collections import Counter
from pathlib import PureWindowsPath

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.io import savemat
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from benchmarks.composites import write_voc
from eval import commands, metrics, runs, tables
from eval.datasets import caltech, captions, corals, files, flowers, holidays, matches, mit67, voc
from eval.datasets.registry import DATASETS, dataset_named
from eval.datasets.voc_files import VocYear
from eval.experiment import Experiment, indexed
from eval.plan import plan_of
from eval.table_names import TABLES
from indexer.sync import extraction
from retrieval import PRESETS, LookalikeError, TrainingOptions
from retrieval.classify.metrics import average_precision
from tests.photos import CLASSES, photo, run, run_json, shots

FAST = PRESETS["fast"]
PAPER = PRESETS["paper"]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_average_precision_by_hand():
    assert metrics.trapezoid_precision(np.array([1]), 1) == 0.25
    assert metrics.trapezoid_precision(np.array([0, 2]), 2) == pytest.approx((1 + (1 / 2 + 2 / 3) / 2) / 2)
    signs = np.array([1, -1, 0, -1, 1, 1])
    decisions = -np.arange(6.0)
    assert average_precision(signs, decisions) == pytest.approx((1 + 0.6 + 0.6) / 3)
    assert average_precision(signs, decisions, eleven_points=True) == pytest.approx((4 * 1 + 7 * 0.6) / 11)


def test_average_precision_and_intervals_match_the_libraries():
    chance = np.random.default_rng(0)
    for count in (5, 30, 200):
        relevant = np.append(chance.random(count) < 0.3, True)
        expected = average_precision_score(relevant, -np.arange(len(relevant)))
        assert metrics.average_precision(np.flatnonzero(relevant), relevant.sum()) == pytest.approx(expected)
        wilson = binomtest(int(relevant.sum()), len(relevant)).proportion_ci(method="wilson")
        assert metrics.confidence_interval(relevant.astype(float)) == pytest.approx(tuple(wilson), abs=1e-4)
    scores = chance.random(400)
    reach = 1.96 * scores.std() / 20
    assert metrics.confidence_interval(scores) == pytest.approx(scores.mean() + np.array([-reach, reach]), abs=0.004)


def test_holidays_from_its_archives_and_ukb_without_thumbnails(collection, tmp_path):
    for number, name in enumerate(CLASSES.values()):
        for view, path in enumerate(shots(name, tmp_path / "views", 4)):
            targets = (f"jpg{number % 2}/jpg/1{number:03}0{view}.jpg", f"ukb/full/ukbench{4 * number + view:05}.jpg")
            touch(tmp_path, *targets)
            for target in targets:
                shutil.copy(path, tmp_path / target)
    touch(tmp_path, "ukb/thumbnails/ukbench00000.jpg")
    for name in ("jpg0", "jpg1"):
        shutil.make_archive(tmp_path / "holidays" / name, "gztar", tmp_path / name)
    features = ("--feature", "default", "--feature", "da-multi")
    default, attributes = run_json(collection, "eval", "UKBench", tmp_path / "ukb", "--preset", "fast", *features)
    assert (default["value"], default["images"], default["complete"], default["paper"]) == (100, 12, False, None)
    assert (attributes["method"], attributes["paper"]) == ("da-multi", 94.2)
    assert not collection.path.exists()
    reproduced = list(runs.reproduce("da-table5", tmp_path, FAST))
    assert [(result.value, result.paper) for result in reproduced] == [
        (100, 85.1),
        (100, 86.1),
        (100, 93.5),
        (100, 94.2),
    ]
    with pytest.raises(LookalikeError, match=r"100000\.jpg"):
        holidays.read(tmp_path / "ukb")


def test_holidays_as_pngs(tmp_path):
    touch(tmp_path, "100000.png", "100001.PNG", "100100.png")
    (query,) = holidays.read(tmp_path).queries
    assert query == (str(tmp_path / "100000.png"), {str(tmp_path / "100001.PNG")})


def tar_of(names):
    with io.BytesIO() as data:
        with tarfile.open(fileobj=data, mode="w:gz") as tar:
            for name in names:
                tar.addfile(tarfile.TarInfo(name))
        return data.getvalue()


def test_caltech_from_an_archive_in_an_archive_without_tar_filters(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")  # Its `filter` is missing before Python 3.11.4.
    names = [f"101_ObjectCategories/{label}/image_{number}.jpg" for label in "ab" for number in range(3)]
    with zipfile.ZipFile(tmp_path / "caltech-101.zip", "w") as archive:
        archive.writestr(
            "caltech-101/101_ObjectCategories.tar.gz", tar_of([*names, "101_ObjectCategories/a/stray/1.jpg"])
        )
        archive.writestr("__MACOSX/caltech-101/._101_ObjectCategories.tar.gz", b"resource fork")
    for root in (tmp_path, tmp_path / "caltech-101.zip"):
        split = caltech.read_101(root, per_class=2)
        assert Counter(min(signs) for signs in split.train.values()) == {"a": 2, "b": 2}
        assert len(split.test) == 2


@pytest.mark.parametrize(
    ("content", "message"), [(tar_of(["../../100000.jpg"]), "outside its folder"), (tar_of(["a"])[:30], "download it")]
)
def test_a_bad_archive_is_refused(tmp_path, content, message):
    (tmp_path / "jpg1.tar.gz").write_bytes(content)
    with pytest.raises(LookalikeError, match=message):
        holidays.read(tmp_path)


def test_patterns_match_windows_paths(monkeypatch):
    path = PureWindowsPath(r"C:\data\VOC2007\ImageSets\Main\cat_test.txt")
    with monkeypatch.context() as patch:
        patch.setattr(files, "os", type("WindowsOs", (), {"sep": ntpath.sep, "fspath": staticmethod(str)}))
        assert files.ends_in(path, r"ImageSets/Main/[^/]+\.txt")
        assert not files.ends_in(path, r"ImageSets/[^/]+\.txt")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Three queries. The table gives the last a wrong match, so that one query fails."""
    root = tmp_path_factory.mktemp("shop")
    for name in CLASSES.values():
        shots(name, root / "database", 1)
        shots(name, root / "queries", 1, seed=1)
    rows = ["Query,Match", "queries/chelsea0.jpg,database/chelsea0.jpg", "coffee0.jpg,coffee0.jpg", ","]
    (root / "matches.csv").write_text("\n".join([*rows, r"queries\rocket0.jpg,database/coffee0.jpg"]), "utf-8-sig")
    return root


def test_matches_compares_features_and_shows_the_failed_query(collection, shop, tmp_path):
    features = ("--feature", "default", "--feature", "resfeats")
    output = run(collection, "eval", "matches", shop, "--preset", "fast", *features, "--report", tmp_path / "report")
    header, default, resfeats, _ = output.stdout.decode().splitlines()
    assert header.split() == ["setting", "recall@1", "recall@5", "mAP", "on"]
    assert default.startswith("fast: the default search  66.7% [20.8, 93.8]  100.0% [43.9, 100.0]")
    assert resfeats.startswith("fast: resfeats")
    results = json.loads((tmp_path / "report/results.json").read_text())
    assert [(result["metric"], result["images"]) for result in results[:3]] == [
        ("recall@1", 6),
        ("recall@5", 6),
        ("mAP", 6),
    ]
    assert results[2]["value"] in (83.33, 77.78)  # The wrong match comes second or third.
    page = (tmp_path / "report/index.html").read_text()
    assert page.count("<b>Query</b>") == page.count("queries/rocket0.jpg") // 2 == 2
    assert page.count("data:image/jpeg") == 2 * 5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"photo,match\n", "must start with the line query,match"),
        (b"query,match\nchelsea0.jpg,none.jpg", "line 2: there is no file 'none.jpg'"),
        (b"query,match\nchelsea0.jpg,queries/coffee0.jpg", "not an image in database/"),
        (b"query,match\ncaf\xe9.jpg,coffee0.jpg", "UTF-8"),
    ],
)
def test_a_bad_table_of_matches_is_refused(shop, tmp_path, table, message):
    root = shutil.copytree(shop, tmp_path / "shop")
    (root / "matches.csv").write_bytes(table)
    with pytest.raises(LookalikeError, match=message):
        matches.read(root)


def test_a_caption_without_a_good_match_gets_no_remark(shop, tmp_path, caplog):
    shutil.copytree(shop / "database", tmp_path / "photos")
    (tmp_path / "captions.csv").write_text("photo,caption\nchelsea0.jpg,a snowy ski slope\ncoffee0.jpg,a cup")
    caplog.set_level("INFO", "lookalike")
    runs.evaluate(Experiment("captions"), tmp_path)
    assert "Nothing matches" not in caplog.text
    photos = [str(tmp_path / "photos" / name) for name in ("chelsea0.jpg", "coffee0.jpg")]
    with indexed(photos, PRESETS["fast"], "cpu", with_text=True) as collection:
        collection.search(text="a snowy ski slope")
    assert "Nothing matches" in caplog.text


def test_captions_find_their_photos(shop, tmp_path):
    shutil.copytree(shop / "database", tmp_path / "photos")
    rows = ["photo,caption", "photos/chelsea0.jpg,a cat", 'coffee0.jpg,"coffee, in a cup"', "rocket0.jpg,a tabby cat"]
    (tmp_path / "captions.csv").write_text("\n".join(rows))
    assert captions.read(tmp_path).queries[1].subject == "coffee, in a cup"
    results = runs.evaluate(Experiment("captions"), tmp_path)
    assert [(one.metric, one.value, one.images) for one in results] == [("recall@1", 66.67, 3), ("recall@5", 100, 3)]


@pytest.fixture(scope="module")
def devkit(tmp_path_factory):
    root = tmp_path_factory.mktemp("VOCdevkit")

    def scenes(count, shift):
        for number in range(count):
            scene = photo("gravel")
            things = []
            for place, label in enumerate(list(CLASSES)[number % 3 :][: 1 + number % 2]):
                corner = (250 * place + shift, 12 * number)
                things.append((label, (*corner, 230, 220)))
                scene.paste(photo(CLASSES[label]).resize((230, 220)), corner)
            yield scene, things

    write_voc(root / "VOC2007", {"trainval": list(scenes(12, 0)), "test": list(scenes(6, 9))})
    splits = {"train": 6, "val": 3, "trainval": 9, "test": 2}
    write_voc(root / "VOC2012", {name: list(scenes(count, 11 + count)) for name, count in splits.items()})
    return root


def test_voc_with_a_report_and_a_sweep(devkit, tmp_path, monkeypatch):
    (result,) = runs.evaluate(Experiment("voc2007", FAST), devkit, report=tmp_path)
    assert (result.value > 95, result.images, set(result.details)) == (True, 18, set(CLASSES))
    assert (result.method, result.paper) == ("CARR, DA+FC1, 3 rounds, positive evidence", None)
    assert result.boxes["centre_on_object"] > 60
    assert json.loads((tmp_path / "results.json").read_text())[0]["value"] == result.value
    for name in ("per-class", "confusion", "precision-recall"):
        assert Image.open(tmp_path / f"{name}.png").width > 300
    monkeypatch.setattr(extraction, "progress_bar", lambda *arguments: pytest.fail("a sweep extracted again"))
    (tmp_path / "voc2007").symlink_to(devkit)
    assert [result.paper for result in runs.reproduce("da-4.3", tmp_path, FAST)] == [86.1, 87.3, 89.7, 89.3, 87.2]


def test_voc_server_files(devkit, tmp_path):
    assert runs.evaluate(Experiment("voc2012", FAST, "linear", server=True), devkit, report=tmp_path) == []
    lines = (tmp_path / "results/VOC2012/Main/comp2_cls_test_cat.txt").read_text().splitlines()
    assert [(name, float(score) > 0) for name, score in map(str.split, lines)] == [("test0", True), ("test1", False)]


def test_joint_training_needs_the_other_year(devkit, tmp_path):
    assert len(voc.read_2007(devkit, joint=devkit).train) == 12 + 9
    assert "not the paper's split" in voc.read_2012(devkit).note
    shutil.copytree(devkit / "VOC2012", tmp_path / "devkit/VOC2012")
    for read, joint in ((voc.read_2012, tmp_path / "devkit"), (voc.read_2007, None)):
        with pytest.raises(LookalikeError, match="does not hold VOC 2007"):
            read(tmp_path / "devkit", joint)
    unnamed = (tmp_path / "devkit/VOC2012").rename(tmp_path / "unnamed")
    shutil.copy(unnamed / "ImageSets/Main/cat_val.txt", unnamed / "ImageSets/Main/cat_trainval.txt")
    with pytest.raises(LookalikeError, match="include test images"):
        voc.read_2012(unnamed, joint=unnamed)


def test_voc_without_class_lists_is_labelled_from_its_annotations(devkit, tmp_path):
    root = shutil.copytree(devkit / "VOC2007", tmp_path / "VOC2007")
    listed = voc.read_2007(root)
    shutil.rmtree(root / "ImageSets")
    unlisted = voc.read_2007(root)
    assert unlisted.train | unlisted.test == listed.train | listed.test
    assert (len(unlisted.test), unlisted.complete, "every second image" in unlisted.note) == (9, False, True)
    (root / "ImageSets/Main").mkdir(parents=True)
    for split, count in (("trainval", 12), ("test", 6)):
        (root / f"ImageSets/Main/{split}.txt").write_text("".join(f"{split}{number}\n" for number in range(count)))
    assert (voc.read_2007(root).train, voc.read_2007(root).test) == (listed.train, listed.test)


def test_recall_of_proposals_rises_with_their_number(devkit):
    results = runs.evaluate(Experiment("proposals", FAST.vary(regions="edgeboxes", region_count=300), limit=2), devkit)
    assert [result.metric for result in results] == ["recall@10", "recall@50", "recall@100", "recall@300"]
    assert results[0].value < results[-1].value
    assert results[-1].value > 60


def test_single_label_benchmarks_on_stand_ins(tmp_path):
    images = tmp_path / "mit/Images"
    paths = {label: shots(name, images / label, 5, prefix="a view ") for label, name in CLASSES.items()}
    for name, chosen in (("TrainImages", slice(3)), ("TestImages", slice(3, 5))):
        lines = [f"{label}/{path.name}\r\n" for label in paths for path in paths[label][chosen]]
        (tmp_path / f"mit/{name}.txt").write_text("".join(lines))
    (tmp_path / "flowers/jpg").mkdir(parents=True)
    for number, path in enumerate(sorted(images.glob("*/*")), 1):
        shutil.copy(path, tmp_path / f"flowers/jpg/image_{number:05}.jpg")
    ids = np.arange(1, 16).reshape(3, 5)
    savemat(tmp_path / "flowers/setid.mat", {"trnid": ids[:, :2].ravel(), "valid": ids[:, 2], "tstid": ids[:, 3:]})
    savemat(tmp_path / "flowers/imagelabels.mat", {"labels": np.repeat([1, 2, 3], 5)})
    for experiment, folder in (
        (Experiment("mit67", FAST), "mit"),
        (Experiment("caltech256", method="pca-svm", per_class=3), "mit/Images"),
        (Experiment("flowers102", FAST, "carr"), "flowers"),
    ):
        results = runs.evaluate(experiment, tmp_path / folder)
        assert {(result.value, result.images, result.complete) for result in results} == {(100, 15, False)}

    shots("astronaut", images / "person", 1)
    result, _ = runs.evaluate(Experiment("caltech101", FAST, per_class=3), images)
    assert (result.value, result.images) == (100, 16)
    assert result.notes == ["these classes have no test image, and are not scored: person"]


def test_corals_are_patches_around_points(tmp_path):
    year = tmp_path / "2008"
    year.mkdir()
    rows = ((5, "TURF"), (400, "sand"), (250, "Off"))
    points = [f"{row}; {column}; {label}" for row, label in rows for column in (60, 500)]
    for number in range(3):
        reef = photo("grass").rotate(180 * number)
        reef.paste(photo("brick").crop((number, 0, 512, 256)), (0, 256))
        reef.save(year / f"{number}.jpg")
        (year / f"{number}.jpg.txt").write_text("\n".join(["# Row; Col; Label", *points]))
    assert corals.read_points(year / "0.jpg.txt")[:3] == [(5, 60, "Turf"), (5, 500, "Turf"), (400, 60, "Sand")]
    (result,) = runs.evaluate(Experiment("mlc", FAST, patch=96), tmp_path)
    assert (result.value, result.images) == (100, 12)
    (tmp_path / "porites.txt").write_text("1; 1; P. Irr\n2; 2; P. Rus\n3; 3; P mass\n4; 4; porit")
    assert [point.label for point in corals.read_points(tmp_path / "porites.txt")] == ["Porit"] * 4


def test_every_published_figure_belongs_to_a_row_of_a_table():
    shown = set()
    for table in TABLES:
        plans = [plan_of(row) for row in tables.rows_of(table, PAPER)]
        assert plans
        shown |= {(plan.name, id(plan.published())) for plan in plans}
    published = {(name, id(figure)) for name in DATASETS for figure in dataset_named(name).published}
    assert published <= shown


@pytest.mark.parametrize(
    ("experiment", "variant", "paper"),
    [
        (Experiment("voc2007", PAPER), "CARR, DA+FC1", 91.4),
        (Experiment("voc2007", PAPER, joint="devkit"), "CARR, DA+FC1", 92.5),
        (Experiment("voc2007", PAPER, "linear"), "linear SVM on da-multi", 89.7),
        (Experiment("voc2007", PAPER, options=TrainingOptions(beta=0.1)), "CARR, DA+FC1, beta 0.1", None),
        (Experiment("voc2007", FAST, "linear"), "linear SVM on resfeats", None),
        (Experiment("voc2012", PAPER), "CARR, DA+FC1", None),
        (Experiment("flowers102", FAST, "carr"), "CARR, hybrid with the descriptor", None),
        (Experiment("flowers102", FAST, options=TrainingOptions(refine_layer="softmax")), "CARR, DA2", 90.1),
        (Experiment("flowers102", FAST.vary(network="vgg16")), "CARR, DA+FC1", 95.1),
        (Experiment("holidays"), "the default search", None),
        (Experiment("holidays", FAST.vary(regions="edgeboxes")), "da-multi", 86.1),
        (Experiment("caltech101", PAPER, "pca-svm"), "PCA-SVM on res5c", 94.7),
        (Experiment("caltech101", method="scnn"), "shallow CNN on res5c", 91.8),
        (Experiment("caltech101", method="scnn", per_class=15), "shallow CNN on res5c", None),
        (Experiment("mit67", None, "scnn", TrainingOptions(network="resnet152")), "shallow CNN on res5c", 73.7),
    ],
)
def test_a_published_figure_stands_only_beside_its_own_method(experiment, variant, paper):
    plan = plan_of(experiment)
    published = plan.published()
    assert (plan.variant, published and published.value) == (variant, paper)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("imagenet", "'imagenet' is not one of"),
        ("holidays --method carr", "method has no effect on holidays"),
        ("holidays --beta 0.5", "beta has no effect"),
        ("holidays --seed 1", "seed has no effect"),
        ("holidays --preset fast --feature joined", "has no feature 'joined'"),
        ("holidays --network vgg16 --feature resfeats", "does not use the regions"),
        ("holidays --layout single --layout multi", "takes one value"),
        ("voc2007 --preset paper --feature resfeats", "does not use the regions"),
        ("voc2007 --method linear --rounds 3", "rounds belongs to carr"),
        ("voc2007 --limit 3", "limit has no effect"),
        ("voc2007 --server --report r", "server has no effect"),
        ("mit67 --per-class 3", "per-class has no effect"),
        ("mit67 --method scnn --regions edgeboxes", "reads only a ResNet's maps"),
        ("proposals --network alexnet", "depend on no network"),
        ("captions --feature resfeats", "feature has no effect"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_before_any_work(arguments, message):
    dataset, *options = arguments.split()
    done = CliRunner().invoke(commands.evaluate, [dataset, "no-such-folder", *options])
    assert (done.exit_code, message in done.output) == (2, True), done.output


def test_an_unknown_data_set_is_refused(tmp_path):
    with pytest.raises(LookalikeError, match="no data set 'imagenet'"):
        runs.evaluate(Experiment("imagenet"), tmp_path)


def test_the_real_lists(data, tmp_path):
    lists = VocYear(data / "lists/voc2007", 2007)
    test = lists.listed_signs("test")
    assert (len(lists.listed_signs("trainval")), len(test)) == (5011, 4952)
    assert Counter(signs.get("aeroplane") for signs in test.values()) == {1: 204, 0: 1, None: 4747}
    for listing in (data / "lists/mit67").iterdir():
        shutil.copy(listing, tmp_path)
        touch(tmp_path / "Images", *map(str.strip, listing.read_text().splitlines()))
    assert mit67.read(tmp_path).complete
    flower_split = flowers.read(data / "flowers102")
    caltech_split = caltech.read_101(data / "caltech101")
    assert (len(flower_split.train), len(flower_split.test), len(caltech_split.train)) == (2040, 1020, 3060)
    assert not caltech_split.train.keys() & caltech_split.test.keys()


def test_real_annotations_give_the_labels_of_the_class_lists(data):
    year = VocYear(data / "voc2012", 2012)
    listed = year.listed_signs("val")
    assert len(listed) == 250
    assert {image: year.annotated_signs(image) for image in listed} == listed


def test_deep_attributes_keep_their_accuracy_on_holidays(data):
    (result,) = runs.evaluate(Experiment("holidays", FAST, options=TrainingOptions("da-multi")), data / "holidays")
    assert (result.images, result.value > 85) == (547, True)


def test_a_model_of_the_users_own_is_what_ranks(shop):
    recipe = FAST.with_model("resnet18.a1_in1k")
    result, *_ = runs.evaluate(Experiment("matches", recipe, options=TrainingOptions("model")), shop)
    assert (result.value, result.setting) == (66.67, "fast with resnet18.a1_in1k: model")
    with pytest.raises(LookalikeError, match="model has no effect"):
        plan_of(Experiment("voc2007", recipe, "carr"))
