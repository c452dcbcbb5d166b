"""Labels are the user's work: they are stored as they are given, and nothing but the user takes one away."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from indexer.store import classifiers
from indexer.store.store import Store
from retrieval import Collection, LookalikeError, TrainingOptions
from retrieval.classify import storage, training
from tests.photos import photo


@pytest.fixture(scope="module")
def original(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("original")) as collection:
        collection.train("things", labelled / "train", preset="fast")
    return collection.path


@pytest.fixture
def trained(original, tmp_path):
    with Collection(shutil.copytree(original, tmp_path / "copy")) as collection:
        yield collection


@pytest.fixture
def store(trained):
    opened = Store(trained.path)
    yield opened
    opened.close()


def by_name(collection, name="things"):
    labels = collection.labels(name)
    return {Path(picture.path).stem: labels[picture.id] for picture in collection.pictures(labels)}


def during_training(monkeypatch, action):
    fit = training.fit_and_validate

    def interrupted(*arguments):
        action()
        return fit(*arguments)

    monkeypatch.setattr(training, "fit_and_validate", interrupted)


def test_labels_are_stored_click_by_click_before_any_training(trained, labelled):
    info = trained.create_classifier(" my  pets", "Rocket, cat, Cat,bird")
    assert (info.name, info.classes, info.trained) == ("my pets", ["Rocket", "cat", "bird"], False)
    with pytest.raises(LookalikeError, match="not trained yet"):
        trained.classify("my pets")
    cats = [np.int64(one) for one, labels in trained.labels("things").items() if labels == ["cat"]]
    with Collection(trained.path) as other_tab:
        other_tab.label("my pets", cats, add="CAT")
        trained.label("my pets", labelled / "train/rocket", add="rocket")
    info = trained.train("my  pets")
    assert (info.classes, info.images) == (["Rocket", "cat", "bird"], 12)
    assert info.notes == ["The class 'bird' has no labels, and was left out"]
    assert trained.classify("my pets", cats[0])[0].label == "cat"
    assert trained.check().ok


def test_a_click_changes_one_label_of_one_photo(trained, labelled):
    before = by_name(trained)
    cat = labelled / "train/cat/chelsea0.jpg"
    trained.label("things", cat, add="furry")
    trained.label("things", cat, add="cup", remove="furry")
    assert by_name(trained) == {**before, "chelsea0": ["cat", "cup"]}
    assert trained.train("things").multi_label
    trained.label("things", cat.read_bytes(), add="rocket", only=True)
    assert by_name(trained) == {**before, "chelsea0": ["rocket"]}
    for image, message in ((999, "no picture 999"), (labelled / "test/cat/chelsea0.jpg", "not in the collection")):
        with pytest.raises(LookalikeError, match=message):
            trained.label("things", image, add="cat")


def test_classes_are_renamed_in_place_and_removed_only_when_empty(trained, labelled):
    assert trained.rename_class("things", "CAT", "zoo  cat").classes == ["zoo cat", "cup", "rocket"]
    assert trained.classify("things", labelled / "train/cat/chelsea0.jpg")[0].label == "zoo cat"
    assert trained.create_classifier("things", ["ant"]).classes == ["zoo cat", "cup", "rocket", "ant"]
    assert trained.train("things").classes == ["zoo cat", "cup", "rocket", "ant"]
    assert trained.decisions("things", [labelled / "train/cat/chelsea0.jpg"]).argmax() == 0
    with pytest.raises(LookalikeError, match="already"):
        trained.rename_class("things", "cup", "Rocket")
    with pytest.raises(LookalikeError, match="6 photos have the label"):
        trained.remove_class("things", "cup")
    assert trained.remove_class("things", "ant").classes == ["zoo cat", "cup", "rocket"]


def test_labels_outlive_absence_and_a_new_rating(collection, labelled, tmp_path):
    folder = shutil.copytree(labelled / "train", tmp_path / "labels", ignore=shutil.ignore_patterns("*[345].jpg"))
    collection.train("things", folder, preset="fast")
    rated = folder / "cup/coffee0.jpg"
    collection.label("things", rated, add="rocket", only=True)
    before = by_name(collection)

    away = (folder / "cat/chelsea0.jpg").rename(tmp_path / "chelsea0.jpg")
    comment = b"\xff\xfe\x00\x095 stars"
    rated.write_bytes(rated.read_bytes()[:2] + comment + rated.read_bytes()[2:])
    collection.index()
    assert collection.train("things").images == 8
    assert collection.train("things", folder).images == 8
    collection.train("things", collection.labels("things"))
    collection.index(away)
    assert by_name(collection) == before


def test_a_correction_outlives_a_new_import_unless_that_has_news(trained, labelled, tmp_path):
    cat = labelled / "train/cat/chelsea0.jpg"
    unlabelled = labelled / "train/cat/chelsea1.jpg"
    trained.label("things", cat, add="cup", only=True)
    trained.label("things", unlabelled, remove="cat")
    trained.train("things", labelled / "train")
    assert by_name(trained)["chelsea0"] == ["cup"]
    assert "chelsea1" not in by_name(trained)

    rows = {path: path.parent.name for path in labelled.glob("train/*/*")} | {cat: "rocket"}
    (tmp_path / "labels.csv").write_text("".join(f"{path},{label}\n" for path, label in rows.items()))
    trained.train("things", tmp_path / "labels.csv")
    assert by_name(trained)["chelsea0"] == ["rocket"]


def test_a_click_during_training_is_kept(trained, labelled, monkeypatch):
    cat = labelled / "train/cat/chelsea0.jpg"
    during_training(monkeypatch, lambda: trained.label("things", cat, add="kitten", only=True))
    assert trained.train("things", labelled / "train").classes == ["cat", "cup", "rocket", "kitten"]
    assert by_name(trained)["chelsea0"] == ["kitten"]


def test_a_new_name_during_training_is_kept(trained, monkeypatch):
    during_training(monkeypatch, lambda: trained.rename_class("things", "cup", "mug"))
    with pytest.raises(LookalikeError, match="meanwhile"):
        trained.train("things")
    assert trained.classifiers()[0].classes == ["cat", "mug", "rocket"]


def test_a_training_that_fails_changes_no_label(trained, labelled):
    before = trained.labels("things")
    some = {path: path.parent.name for path in labelled.glob("train/c*/*")}
    with pytest.raises(LookalikeError, match="feature"):
        trained.train("things", some, options=TrainingOptions(feature="nothing"))
    assert trained.labels("things") == before


def test_retraining_keeps_the_method_and_options(trained, labelled, store):
    def last_training():
        description = storage.descriptions(store)["things"]
        return description.info.method, description.options.cost, description.options.beta

    trained.train("things", method="carr", options=TrainingOptions(cost=2, beta=0.1, folds=0, rounds=2))
    for again in ({}, {"labels": labelled / "train"}, {"labels": trained.labels("things"), "method": "carr"}):
        trained.train("things", **again)
        assert last_training() == ("carr", 2, 0.1)
    trained.train("things", method="linear")
    assert last_training() == ("linear", None, TrainingOptions().beta)


def test_a_classifier_of_the_first_release_still_predicts_and_retrains(trained, labelled, store):
    cat = labelled / "train/cat/chelsea0.jpg"
    with store.writing() as connection:
        stored = classifiers.read_classifier(connection, "things")
        info = {"name": "things", "method": "linear", "classes": ["cat", "cup", "rocket"], "images": 18}
        old = {
            "info": {**info, "multi_label": False, "scores": {"accuracy": 100.0}},
            "options": {"cost": 4.0, "multi_label": False, "rounds": 2},
            "recipe": json.loads(stored.description)["recipe"],
        }
        classifiers.write_classifier(connection, "things", json.dumps(old), stored.weights)
    (prediction,) = trained.classify("things", cat)
    margin = trained.decisions("things", [cat]).max()
    assert (prediction.label, prediction.score) == ("cat", pytest.approx(1 / (1 + np.exp(-3 * margin)), abs=1e-3))
    assert trained.train("things").images == 18
    assert storage.descriptions(store)["things"].options.cost == 4


def test_a_wrong_label_is_suspected(trained, labelled):
    assert trained.suspected_labels("things") == []
    cat = labelled / "train/cat/chelsea0.jpg"
    trained.label("things", cat, add="rocket", only=True)
    first = trained.suspected_labels("things")[0]
    assert (first.path, first.label, first.likelier) == (str(cat), "rocket", "cat")


def test_predictions_go_on_while_photos_are_removed(trained, labelled, monkeypatch):
    from retrieval.classify import predicting

    decide = predicting.decide

    def after_removal(*arguments):
        trained.remove(labelled / "train/cat")
        return decide(*arguments)

    monkeypatch.setattr(predicting, "decide", after_removal)
    assert len(trained.classify("things")) == 18
    assert trained.info().images == 12


def test_each_label_of_a_photo_has_its_own_score_and_box(trained, labelled, tmp_path):
    labels = {path: [path.parent.name] for path in labelled.glob("train/*/*")}
    pairs = []
    for number in range(4):
        pair = photo("gravel").resize((800, 400))
        names = ("coffee", "chelsea") if number % 2 else ("chelsea", "coffee")
        for place, name in enumerate(names):
            pair.paste(photo(name).resize((400 - 9 * number, 400)), (400 * place, 0))
        pairs.append(pair)
    for number, pair in enumerate(pairs[:3]):
        pair.save(tmp_path / f"pair{number}.jpg")
        labels[tmp_path / f"pair{number}.jpg"] = ["cat", "cup"]
    assert "mAP" in trained.train("both", labels, method="carr").scores
    (found,) = trained.classify("both", pairs[3])
    centres = {one.label: one.box[0] + one.box[2] / 2 for one in found.per_label}
    assert centres["cup"] < 400 < centres["cat"]
    assert found.score == found.per_label[0].score > found.per_label[1].score > 0.5
    assert trained.score("both", labels).mAP == 100
