"""What keeps search by words and labels quick in a large collection gives the answers of a full scan."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from indexer.features.attributes import Attributes
from indexer.features.top_classes import rough_strengths, top_classes_space
from indexer.store import features as stored
from indexer.store import index_building
from indexer.store.store import Store
from retrieval import Collection
from retrieval.classify import predicting
from retrieval.search.criteria import graded
from retrieval.search.criteria.concept import classes_of
from tests.photos import names, shots


def as_if_large(monkeypatch):
    monkeypatch.setattr(graded, "MAX_GRADED_IN_FULL", 0)
    monkeypatch.setattr(graded, "SHORTLIST", 6)


@pytest.mark.parametrize("query", [{"text": "a cup of coffee"}, {"concept": "cat"}], ids=str)
def test_compressed_embeddings_give_the_full_scans_hits(balanced, tmp_path, monkeypatch, query):
    asked = [{"top": 2}, {"top": 12}, {"top": 2, "since": 2019}]
    expected = [balanced.search(**query, **options) for options in asked]
    as_if_large(monkeypatch)
    monkeypatch.setattr(index_building, "MAX_EXACT_ROWS", 5)
    copy = shutil.copytree(balanced.path, tmp_path / "copy", ignore=shutil.ignore_patterns("index"))
    with Collection(copy) as large:
        for options, hits in zip(asked, expected):
            found = large.search(**query, **options)
            assert [(hit.path, hit.weak) for hit in found] == [(hit.path, hit.weak) for hit in hits]
            assert [hit.score for hit in found] == pytest.approx([hit.score for hit in hits], abs=1e-5)
    assert list(copy.glob("index/text-*/clusters-12.faiss"))


def test_the_strongest_classes_stand_in_for_all(balanced, tmp_path):
    classes = classes_of("cat")
    with closing(Store(shutil.copytree(balanced.path, tmp_path / "copy"))) as store:
        attributes = store.features()[Attributes]
        index = store.indexes.open(top_classes_space(attributes))
        with store.reading() as connection:
            _, (blobs,) = next(stored.scan(connection, [attributes], 100, index.ids))
    exact = 1 - (1 - attributes.decode(blobs)[:, classes]).prod(axis=1)
    rough = rough_strengths(index.codes, classes)
    assert rough.max() > 0.5
    assert np.abs(rough - exact).max() < 0.15


def test_a_concept_without_text_features_is_found_through_them(indexed, monkeypatch):
    as_if_large(monkeypatch)
    assert names(indexed.search(concept="cat", top=1)) == ["chelsea"]
    assert list(indexed.path.glob("index/top-classes-*/codes.u8"))


def test_the_label_filter_asks_only_about_pictures_it_has_not_seen(collection, labelled, tmp_path, monkeypatch):
    def check(label="cat"):
        asked.clear()
        expected = {one.path for one in collection.classify("things") if one.label == label}
        assert {picture.path for picture in collection.list(label=label)} == expected
        return expected

    def counting(store, device, wanted, among):
        asked.append(None if among is None else len(among))
        return ask(store, device, wanted, among)

    asked, ask = [], predicting.pictures_labelled
    monkeypatch.setattr(predicting, "pictures_labelled", counting)
    folder = shutil.copytree(labelled / "test", tmp_path / "photos")
    collection.train("things", folder, preset="fast")
    assert (len(check()), asked) == (2, [None])
    assert (len(check()), asked) == (2, [])

    (new,) = shots("chelsea", folder, 1, seed=5, prefix="new")
    collection.index(folder)
    assert (len(check()), asked) == (3, [1])

    away = new.rename(tmp_path / "away.jpg")
    collection.index(folder)
    assert len(check()) == 2
    assert len(check("cup")) == 2
    away.rename(new)
    collection.index(folder)
    assert len(check()) == 3

    swapped = {"cat": "cup", "cup": "cat", "rocket": "rocket"}
    collection.train("things", {str(path): swapped[path.parent.name] for path in folder.glob("*/*.jpg")})
    assert str(new) in check("cup")
