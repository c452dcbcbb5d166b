"""Scoring, sharing and exporting, and what else people who work with data sets do."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_fscore_support

from retrieval import Collection, LookalikeError, TrainingOptions
from retrieval.classify import validation
from retrieval.classify.methods import svm
from retrieval.outputs import open_output, write_output
from tests.photos import photo, run_json, shots


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("trained")) as collection:
        collection.train("things", labelled / "train", preset="fast")
        yield collection


def test_score_counts_what_classify_predicts(trained, labelled, tmp_path):
    truth = {path: path.parent.name for path in sorted(labelled.glob("test/*/*"))}
    cat = labelled / "test/cat/chelsea0.jpg"
    truth[cat] = "<b>$dog"
    truth[labelled / "train/cup/coffee0.jpg"] = "ROCKET"
    score = trained.score("things", truth, report=tmp_path / "report")
    assert (score.images, score.seen, score.accuracy, score.mAP) == (7, 1, 71.43, None)
    assert {(one.label, one.predicted) for one in score.confusions} == {("<b>$dog", "cat"), ("rocket", "cup")}
    assert trained.info().images == 18

    predicted = [one.label for one in trained.classify("things", list(truth))]
    precision, recall, _, images = precision_recall_fscore_support(
        [label.lower() for label in truth.values()],
        predicted,
        labels=[one.label for one in score.classes],
        zero_division=0,
    )
    found = [(one.precision or 0, one.recall, one.images) for one in score.classes]
    np.testing.assert_allclose(found, np.column_stack([100 * precision, 100 * recall, images]), atol=0.01)

    page = (tmp_path / "report/index.html").read_text()
    assert page.count("data:image/jpeg") == 2
    assert "&lt;b&gt;$dog, taken for cat" in page
    assert json.loads((tmp_path / "report/results.json").read_text())["accuracy"] == 71.43
    with pytest.raises(LookalikeError, match="none of the labels"):
        trained.score("things", {cat: "x"})


def test_a_saved_classifier_works_in_another_collection_of_its_preset(trained, balanced, labelled, tmp_path):
    file = trained.save_classifier("things", tmp_path / "things.safetensors")
    cat = labelled / "test/cat/chelsea0.jpg"
    with Collection(tmp_path / "other") as other:
        other.index(labelled / "test", preset="fast")
        assert run_json(other, "classifiers", "--load", file, "--as", "copy")[0]["classes"] == ["cat", "cup", "rocket"]
        (score,) = run_json(other, "score", "copy", "--labels", labelled / "test")
        assert (score["accuracy"], "mAP" in score) == (100, False)
        assert other.classify("copy", cat)[0].score == pytest.approx(trained.classify("things", cat)[0].score, abs=2e-3)
    for collection, message in ((balanced, "trained on the preset fast"), (trained, "things already")):
        with pytest.raises(LookalikeError, match=message):
            collection.load_classifier(file)
    whole = file.read_bytes()
    for damaged in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1]), b"text"):
        file.write_bytes(damaged)
        with pytest.raises(LookalikeError, match="damaged"):
            trained.load_classifier(file, "new")


def test_class_names_alone_make_a_classifier(balanced, trained, samples):
    info = balanced.train("named", classes="rocket, Cat,coffee_cup,motorcycle")
    try:
        assert (info.classes, info.images) == (["rocket", "Cat", "coffee_cup", "motorcycle"], 0)
        found = {Path(one.path).stem: one for one in balanced.classify("named")}
        sure = {name: one.label for name, one in found.items() if not one.unsure}
        expected = {"rocket": "rocket", "chelsea": "Cat", "coffee": "coffee_cup", "motorcycle_left": "motorcycle"}
        assert expected.items() <= sure.items()
        assert found["brick"].unsure
        assert balanced.classify("named", photo("chelsea"))[0].label == "Cat"
    finally:
        balanced.delete_classifier("named")
    with pytest.raises(LookalikeError, match="--with text"):
        trained.train("named", classes=["cat", "dog"])


def test_a_photo_of_none_of_the_classes_is_unsure(trained, labelled, samples):
    cat, brick = trained.classify("things", labelled / "test/cat/chelsea0.jpg", samples / "brick.jpg")
    assert (cat.unsure, brick.unsure) == (False, True)


def test_too_few_photos_give_no_score_and_say_so(trained, labelled):
    few = {path: path.parent.name for path in labelled.glob("train/c*/*[01].jpg")}
    info = trained.train("few", few)
    assert (info.scores, info.notes[0][:32]) == ({}, "Too few photos to cross-validate")
    assert trained.classify("few", labelled / "train/cat/chelsea5.jpg")[0].label == "cat"
    three = {path: path.parent.name for path in labelled.glob("train/c*/*[012].jpg")}
    assert trained.train("few", three).scores["accuracy"] == 100


def test_the_route_for_large_sets_learns_the_same(trained, labelled, monkeypatch):
    paths = sorted(labelled.glob("train/*/*"))
    trained.train("small", labelled / "train", options=TrainingOptions(cost=1))
    monkeypatch.setattr(svm, "MAX_NEWTON_PICTURES", 10)
    monkeypatch.setattr(validation, "_MAX_PICTURES_FOR_ALL_FOLDS", 10)
    info = trained.train("large", labelled / "train")
    assert (info.scores["accuracy"], info.notes) == (100, ["The scores come from one fold of 5 photos"])
    np.testing.assert_allclose(trained.decisions("large", paths), trained.decisions("small", paths), atol=0.2)


def test_every_kind_of_image_is_embedded_and_classified_alike(trained, labelled):
    path = labelled / "train/cat/chelsea0.jpg"
    picture = np.int64(trained.classify("things", path)[0].id)
    with Image.open(path) as image:
        kinds = [path, picture, image, np.asarray(image), io.BytesIO(path.read_bytes())]
        vectors = trained.embed(kinds)
        assert [one.label for one in trained.classify("things", *kinds)] == ["cat"] * 5
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors @ vectors[0], 1, atol=0.03)
    assert trained.classify("things", []) == []
    with pytest.raises(LookalikeError, match="cannot use"):
        trained.embed([path, b"no picture"])


def test_a_method_that_opens_the_photos_takes_one_in_memory(trained, labelled):
    few = {path: path.parent.name for path in labelled.glob("train/c*/*[01].jpg")}
    trained.train("maps", few, method="pca-svm")
    (found,) = trained.classify("maps", photo("coffee"))
    assert (found.path, found.label) == ("-", "cup")


def test_texts_are_embedded_among_images(balanced, samples):
    images = balanced.embed(samples / "chelsea.jpg", samples / "rocket.jpg", feature="text")
    texts = balanced.embed(text=["a rocket", "a cat"])
    assert (images @ texts.T).argmax(axis=1).tolist() == [1, 0]


def test_results_show_as_thumbnails_in_a_notebook(trained, samples, tmp_path):
    awkward = shutil.copy(samples / "chelsea.jpg", tmp_path / "<script>.jpg")
    results = trained.classify("things", awkward, photo("coffee"))
    html = results._repr_html_()
    assert (html.count("data:image/jpeg"), html.count("<figure>")) == (1, 2)
    assert "<script>" not in html
    assert results[:1]._repr_html_().count("<figure>") == 1


def test_exported_vectors_stay_comparable_as_the_collection_grows(collection, samples, tmp_path):
    cat = samples / "chelsea.jpg"
    collection.index(cat, samples / "coffee.jpg", preset="fast")
    collection.export(tmp_path / "out")
    before = np.load(tmp_path / "out/vectors.npy")
    shots("rocket", tmp_path / "more", 8)
    shutil.copy(cat, tmp_path / "more")
    collection.index(tmp_path / "more")
    assert collection.export(tmp_path / "out") == 11
    after = np.load(tmp_path / "out/vectors.npy")
    paths = list(pandas.read_csv(tmp_path / "out/photos.csv").path)
    np.testing.assert_allclose(after, collection.embed(paths), atol=1e-6)
    assert np.abs(before - after[paths.index(str(cat))]).max(axis=1).min() < 1e-6


def test_no_output_replaces_a_file_that_is_not_ours(trained, tmp_path):
    own = tmp_path / "photos.csv"
    own.write_text("the user's own")
    with pytest.raises(LookalikeError, match="never overwritten"):
        trained.export(tmp_path)
    assert (own.read_text(), list(tmp_path.iterdir())) == ("the user's own", [own])

    page = write_output(None, tmp_path / "page.html", "first")
    write_output(None, page, "second")
    with pytest.raises(KeyboardInterrupt), open_output(None, page) as file:
        file.write(b"half of the third")
        raise KeyboardInterrupt
    assert page.read_text() == "second"
    page.write_text("second, with the user's notes")
    with pytest.raises(LookalikeError, match="never overwritten"):
        write_output(None, page, "fourth")


def test_export_is_read_by_numpy_and_pandas_and_safe_in_a_spreadsheet(indexed, photos, tmp_path):
    (photos / "coins.jpg").rename(photos / "=SUM(A1).jpg")
    (photos / "brick.jpg").unlink()
    indexed.index()
    assert indexed.export(tmp_path / "out") == 11
    vectors, table = np.load(tmp_path / "out/vectors.npy"), pandas.read_csv(tmp_path / "out/photos.csv")
    (left,) = table.row[table.name == "motorcycle_left.jpg"]
    assert table.name[np.argsort(-vectors @ vectors[left])[1]] == "motorcycle_right.jpg"
    assert "'=SUM(A1).jpg" in set(table.name)
    assert all(
        Path(json.loads(line)["path"]).exists() for line in (tmp_path / "out/photos.jsonl").read_text().splitlines()
    )
    with pytest.raises(LookalikeError, match="holds indexed photos"):
        indexed.export(photos)
