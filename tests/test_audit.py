import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from indexer.arrays import unit
from retrieval import Collection, LookalikeError, clusters
from tests.photos import run, run_json

CLASSES = ("airplanes", "Motorbikes", "sunflower")


@pytest.fixture(scope="module")
def data_set(data, tmp_path_factory):
    """train/CLASS with a wrong label and a duplicate, and test/ with three leaks and three honest photos."""
    root = tmp_path_factory.mktemp("data set")
    (root / "test").mkdir()
    for name in CLASSES:
        (root / "train" / name).mkdir(parents=True)
        *training, honest = sorted((data / "caltech101" / name).iterdir())[:9]
        for number, path in enumerate(training):
            shutil.copy(path, root / "train" / name / f"{name}{number}.jpg")
        shutil.copy(honest, root / "test" / f"honest {name}.jpg")
    train = root / "train"
    (train / "Motorbikes/Motorbikes7.jpg").rename(train / "sunflower/<wrong>.jpg")
    shutil.copy(train / "airplanes/airplanes0.jpg", train / "airplanes/copy of airplanes0.jpg")
    shutil.copy(train / "airplanes/airplanes1.jpg", root / "test/exact.jpg")
    with Image.open(train / "sunflower/sunflower1.jpg") as image:
        image.crop((20, 10, image.width - 30, image.height - 25)).save(root / "test/cropped.jpg")
    with Image.open(train / "sunflower/sunflower2.jpg") as image:
        ImageEnhance.Brightness(image).enhance(1.2).resize((200, 200)).save(root / "test/squashed.jpg")
    return root


@pytest.fixture(scope="module")
def audited(data_set, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("audited")) as collection:
        collection.index(data_set, preset="fast")
        yield collection


def found(problem, findings):
    return [(Path(one.path).stem, Path(one.other or "").stem) for one in findings if one.problem == problem]


def test_a_wrong_label_comes_with_the_likelier_one(audited, data_set):
    findings = audited.audit(labels=data_set / "train")
    (wrong,) = (finding for finding in findings if finding.problem == "label")
    assert (Path(wrong.path).name, wrong.label, wrong.likelier) == ("<wrong>.jpg", "sunflower", "Motorbikes")
    assert Path(wrong.other).parent.name == "Motorbikes"
    assert found("duplicate", findings) == [("copy of airplanes0", "airplanes0")]


def test_labels_may_be_links_to_the_audited_photos(audited, data_set, tmp_path):
    for path in (data_set / "train").glob("*/*"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        (tmp_path / path.parent.name / path.name).symlink_to(path)
    assert [name for name, _ in found("label", audited.audit(data_set / "train", labels=tmp_path))] == ["<wrong>"]


def test_a_photo_in_two_classes_is_wrong_in_one(audited, data_set, tmp_path):
    stray = shutil.copy(data_set / "train/airplanes/airplanes3.jpg", tmp_path / "stray.jpg")
    labels = {path: path.parent.name for path in (data_set / "train").glob("*/*")} | {stray: "sunflower"}
    assert {name for name, _ in found("label", audited.audit(labels=labels))} == {"<wrong>", "stray"}


def test_a_stray_is_the_first_outlier(audited, data_set):
    motorbikes = data_set / "train/Motorbikes"
    wrong = data_set / "train/sunflower/<wrong>.jpg"
    findings = audited.audit(motorbikes, wrong, data_set / "test/honest sunflower.jpg")
    assert [name for name, _ in found("outlier", findings)] == ["honest sunflower"]


def test_leaks_are_copies_however_edited(audited, data_set):
    expected = {("exact", "airplanes1"), ("cropped", "sunflower1"), ("squashed", "sunflower2")}
    assert set(found("leak", audited.audit(data_set / "test", against=data_set / "train"))) == expected
    # A folder inside the audited one is no part of it.
    assert set(found("leak", audited.audit(data_set, against=data_set / "train"))) == expected


def test_the_command_sorts_its_findings_and_shows_them_in_pairs(audited, data_set, tmp_path):
    train = data_set / "train"
    page = tmp_path / "audit.html"
    findings = run_json(audited, "audit", train, "--labels", train, "--against", data_set / "test", "--html", page)
    problems = [finding["problem"] for finding in findings if finding["problem"] != "outlier"]
    assert problems == ["label", "leak", "leak", "leak", "duplicate"]
    scores = [finding["score"] for finding in findings if finding["problem"] == "leak"]
    assert scores == sorted(scores, reverse=True)
    assert page.read_text().count("<img") == 2 * len(findings)
    assert "&lt;wrong&gt;" in page.read_text()
    assert "<wrong>" not in page.read_text()


def test_bad_requests_name_their_cause(audited, data_set, tmp_path):
    train = data_set / "train"
    with pytest.raises(LookalikeError, match="against itself"):
        audited.audit(train, against=train)
    with pytest.raises(LookalikeError, match="none of the labelled images"):
        audited.audit(data_set / "test", labels=train)
    with pytest.raises(LookalikeError, match="no photos in"):
        audited.clusters(tmp_path)
    with pytest.raises(LookalikeError, match="24 pictures cannot make 30 clusters"):
        audited.clusters(train, count=30)
    with pytest.raises(LookalikeError, match="between 1 and"):
        audited.clusters(train, count=0)


def test_clusters_find_the_classes_and_their_number(audited, data_set):
    groups = audited.clusters(data_set / "train")
    stems = [{Path(path).stem.rstrip("0123456789").split()[-1] for path in group.paths} for group in groups]
    assert sorted(map(sorted, stems)) == [["<wrong>", "Motorbikes"], ["airplanes"], ["sunflower"]]
    assert [len(group.paths) for group in groups] == [9, 8, 8]
    lines = run(audited, "clusters", data_set / "train", "--count", "3").stdout.decode().splitlines()
    assert [line.split("\t")[2] for line in lines] == [path for group in groups for path in group.paths]


def test_a_cluster_is_named_only_if_its_pictures_clearly_show_one_thing(audited, data):
    dalmatians = sorted((data / "caltech101/dalmatian").iterdir())[:4]
    others = [data / "caltech101" / name / "image_0001.jpg" for name in ("chair", "lobster", "pizza", "camera")]
    assert [cluster.name for cluster in audited.clusters(dalmatians, count=1)] == ["dalmatian"]
    assert [cluster.name for cluster in audited.clusters(others, count=1)] == [None]
    assert [cluster.paths for cluster in audited.clusters(others[0])] == [[str(others[0].resolve())]]


def blobs(count, seed=0):
    chance = np.random.default_rng(seed)
    labels = np.arange(count) % 7
    return unit(chance.normal(size=(7, 16))[labels] + chance.normal(size=(count, 16)) * 0.3), chance


def labels_of(groups):
    labels = np.empty(sum(map(len, groups)), int)
    for number, rows in enumerate(groups):
        labels[rows] = number
    return labels


@pytest.mark.parametrize("count", [1, 2, 13, 200])
def test_clusters_agree_with_scipy_and_start_with_their_most_typical(count):
    vectors, _ = blobs(200)
    groups = clusters.cluster_rows(vectors, count)
    assert adjusted_rand_score(labels_of(groups), fcluster(linkage(vectors, "ward"), count, "maxclust")) == 1
    for rows in groups:
        typicality = vectors[rows] @ vectors[rows].mean(axis=0)
        assert (np.diff(typicality) <= 1e-9).all()


def test_the_silhouette_agrees_with_scikit_learn():
    vectors, chance = blobs(100)
    labels = chance.integers(5, size=100)
    assert clusters._silhouette(cdist(vectors, vectors), labels) == pytest.approx(silhouette_score(vectors, labels))


def test_pictures_beyond_the_linked_sample_join_the_nearest_cluster(monkeypatch):
    monkeypatch.setattr(clusters, "_MAX_LINKED", 97)
    vectors, _ = blobs(1000)
    assert clusters.best_count(vectors) == 7
    assert adjusted_rand_score(labels_of(clusters.cluster_rows(vectors, 7)), np.arange(1000) % 7) == 1
