"""A collection that commit 87ae68f wrote opens whole.

It holds the sample photos and a sideways copy of one, once in /photos, under `balanced` with text, and two classifiers.
The JSON file has what that release answered.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from indexer.features.orientation import Orientation
from indexer.samples import sample_photos
from indexer.store import features as stored
from indexer.store import migrations
from indexer.store.database import FILE_NAME
from indexer.store.store import Store
from retrieval import Collection, LookalikeError
from tests.photos import counts, encoded, names, photo, read_only, run_json

DATA = Path(__file__).with_name("data")
RELEASED = json.loads((DATA / "format-1.json").read_text())
IDS = RELEASED["ids"]


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / FILE_NAME).write_bytes(gzip.decompress((DATA / "format-1.sqlite.gz").read_bytes()))
    with Collection(tmp_path / "old") as collection:
        yield collection


def version_of(collection):
    with closing(sqlite3.connect(collection.path / FILE_NAME)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def assert_keeps_ids_labels_and_classifiers(collection):
    assert {Path(one.path).stem: one.id for one in collection.pictures(collection.browse())} == IDS
    for name, expected in RELEASED["predictions"].items():
        assert collection.labels(name) == {int(picture): [label] for picture, label in RELEASED["labels"].items()}
        found = {Path(one.path).stem: one for one in collection.classify(name)}
        assert found.keys() == expected.keys()
        for stem, (label, score, box) in expected.items():
            assert (found[stem].label, found[stem].box) == (label, box and tuple(box))
            assert found[stem].score == pytest.approx(score, abs=2e-3)


def test_it_answers_with_its_drive_away(old, caplog):
    assert_keeps_ids_labels_and_classifiers(old)
    info = old.info()
    assert (info.format, info.preset, info.text, info.offline) == (2, "balanced", True, ["/photos"])
    for feature in (None, "joined", "resfeats"):
        assert names(old.search(IDS["motorcycle_left"], feature=feature, top=1)) == ["motorcycle_right"]
    assert names(old.search(encoded(photo("coffee").reduce(2)), top=1)) == ["coffee"]
    assert names(old.search(encoded(photo("chelsea")), box=(90, 0, 300, 300), top=1)) == ["chelsea"]
    assert names(old.search(text="a rocket on its launch pad", top=1)) == ["rocket"]
    assert "no text features" not in caplog.text
    assert names(old.search(concept="cat", top=1)) == ["chelsea"]
    assert old.explain(IDS["coffee"])[0].name == "espresso"
    assert counts(old.index()) == {}
    assert old.check().ok
    with closing(Store(old.path)) as store, store.reading() as connection:
        turns = stored.blobs_of(connection, store.features()[Orientation], IDS.values())
    assert (turns[IDS["astronaut"]], turns[IDS["sideways"]]) == (b"\0", b"\3")


def test_the_next_index_computes_only_what_it_lacks(old, tmp_path):
    (tmp_path / "photos").mkdir()
    for path in sample_photos().values():
        shutil.copy(path, tmp_path / "photos")
    with closing(Store(old.path)) as store:
        with store.reading() as connection:
            before = stored.read_features(connection, IDS["coffee"])
        assert counts(old.index(tmp_path / "photos")) == {"moved": 12}
        with store.reading() as connection:
            after = stored.read_features(connection, IDS["coffee"])
        assert after.keys() == {feature.key for feature in store.features()}
    assert after.items() >= before.items()
    assert_keeps_ids_labels_and_classifiers(old)


def test_a_failed_migration_changes_nothing(old, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(
            migrations, "MIGRATIONS", [*migrations.MIGRATIONS, lambda it: it.exec_driver_sql("SELECT broken")]
        )
        with pytest.raises(LookalikeError, match="broken"):
            old.info()
    assert version_of(old) == 1
    assert_keeps_ids_labels_and_classifiers(old)


def test_it_answers_where_it_cannot_be_migrated(old):
    hits = run_json(old, "search", "--concept", "cat", "--top", "1", **read_only(old.path))
    assert [hit["path"] for hit in hits] == ["/photos/chelsea.png"]
    assert version_of(old) == 1
