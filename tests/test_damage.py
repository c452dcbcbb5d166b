"""Damage is found and mended, and a collection that cannot be written still answers."""

import resource
import shutil
import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pytest

from benchmarks.kills import contents
from indexer.digests import file_digest
from indexer.errors import DamageError
from indexer.features.resnet import SUMMARY
from indexer.models import downloads
from indexer.models.zoo import Network
from indexer.runtime import cpu, model_cache
from indexer.runtime.cpu import OnnxEngine
from indexer.store.database import FILE_NAME
from indexer.store.indexes import Indexes
from indexer.sync import repair
from retrieval import Collection, LookalikeError
from tests.photos import counts, read_only, run, run_json, shots


def sql(collection, statement, *values):
    collection.close()
    with closing(sqlite3.connect(collection.path / FILE_NAME)) as connection, connection:
        return connection.execute(statement, values).fetchall()


@pytest.fixture(scope="module")
def original(labelled, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("sound")) as collection:
        collection.train("things", labelled / "test", preset="fast")
        return collection.path, contents(collection), collection.classify("things")


@pytest.fixture
def sound(original, tmp_path):
    with Collection(shutil.copytree(original[0], tmp_path / "sound")) as collection:
        assert collection.check().repaired == []
        yield collection


A_DESCRIPTOR = "serial = (SELECT min(serial) FROM features WHERE part LIKE 'descriptor/%')"


@pytest.mark.parametrize(
    ("harm", "repair_made"),
    [
        (f"UPDATE features SET data = zeroblob(length(data)) WHERE {A_DESCRIPTOR}", "described 1 photos"),
        (f"DELETE FROM features WHERE {A_DESCRIPTOR}", "described 1 photos"),
        ("UPDATE documents SET body = x'7b22ff' WHERE name = 'settings'", "restored the settings"),
        ("UPDATE documents SET body = replace(body, 'resfeats', 'x') || '}' WHERE name = 'settings'", "the settings"),
        ("DELETE FROM documents WHERE name = 'settings'", "restored the settings"),
        ("UPDATE documents SET body = '[1' WHERE name LIKE 'index/%'", "rebuilt the resfeats index"),
        ("UPDATE documents SET body = json_set(CAST(body AS TEXT), '$.rows', 99) WHERE name LIKE 'index/%'", "rebuilt"),
        (
            "UPDATE classifiers SET weights = CAST(substr(weights, 1, 900) || zeroblob(length(weights) - 900) AS BLOB)",
            "things",
        ),
        ("UPDATE classifiers SET weights = substr(weights, 1, 50)", "trained the classifier things"),
        ("UPDATE classifiers SET description = '{'", "trained the classifier things"),
    ],
)
def test_check_mends(sound, original, harm, repair_made):
    sql(sound, harm)
    report = sound.check()
    assert (report.ok, any(repair_made in line for line in report.repaired)) == (True, True), report
    assert contents(sound) == original[1]
    assert [one.label for one in sound.classify("things")] == [one.label for one in original[2]]
    assert sound.check().repaired == []


def test_damage_met_elsewhere_points_to_check(sound):
    sql(sound, "UPDATE classifiers SET weights = substr(weights, 1, 50)")
    with pytest.raises(DamageError, match="run lookalike check"):
        sound.classify("things")
    sql(sound, "UPDATE documents SET body = '{' WHERE name = 'settings'")
    with pytest.raises(DamageError, match="run lookalike check"):
        sound.search(1)


def test_a_stored_nan_spoils_no_other_photo_and_is_mended(sound, original):
    ((data,),) = sql(sound, f"SELECT data FROM features WHERE {A_DESCRIPTOR}")
    data = np.float32("nan").tobytes() + data[4:]
    sql(sound, f"UPDATE features SET data = ?, checksum = ? WHERE {A_DESCRIPTOR}", data, zlib.crc32(data))
    sql(sound, "DELETE FROM documents WHERE name LIKE 'index/%'")
    hits = sound.search(max(sound.browse()), feature="resfeats")
    assert (len(hits), np.isfinite([hit.score for hit in hits]).all()) == (4, True)
    assert "described 1 photos again" in sound.check().repaired
    assert contents(sound) == original[1]


def test_an_interrupted_repair_is_finished_by_the_next_index(sound, original, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    sql(sound, f"UPDATE features SET data = x'00' WHERE {A_DESCRIPTOR}")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(repair, "complete", interrupt)
        sound.check()
    assert counts(sound.index()) == {"updated": 1, "unchanged": 5}
    assert contents(sound) == original[1]


@pytest.mark.parametrize("ruined", [b"", b"junk" * 999])
def test_a_ruined_database_is_reported_and_left_alone(sound, ruined):
    sound.close()
    (sound.path / FILE_NAME).write_bytes(ruined)
    for command in ("check", "index"):
        assert b"backup" in run(sound, command, status=1).stderr
    assert (sound.path / FILE_NAME).read_bytes() == ruined


def full_disk(folder):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}


@pytest.mark.parametrize("hindrance", [read_only, full_disk])
@pytest.mark.parametrize("index", ["current", "behind", "missing"])
def test_searches_need_no_writing(indexed, photos, monkeypatch, hindrance, index):
    if index == "behind":
        shots("rocket", photos, 1)
        monkeypatch.setattr(Indexes, "update", lambda *arguments, **options: False)
        indexed.index()
    elif index == "missing":
        shutil.rmtree(indexed.path / "index")
    indexed.close()
    query = ("search", photos / "rocket.jpg", "--top", "99")
    hindered = run_json(indexed, *query, **hindrance(indexed.path))
    assert b"permissions" in run(indexed, "remove", photos, status=1, **hindrance(indexed.path)).stderr
    indexed.path.chmod(0o700)
    for path in indexed.path.rglob("*"):
        path.chmod(0o700)
    assert hindered == run_json(indexed, *query)
    assert len(hindered) == (12 if index == "behind" else 11)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_CACHE", str(tmp_path / "cache"))


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: bytes(len(data))], ids=["cut", "zeroed"])
def test_a_damaged_file_in_the_cache_is_made_again(harm):
    def load():
        return model_cache.load_cached("values.npy", lambda path: np.save(path, np.arange(99)), np.load)

    load()
    path = model_cache.models_folder() / "values.npy"
    path.write_bytes(harm(path.read_bytes()))
    assert load().tolist() == list(range(99))


@pytest.mark.usefixtures("empty_cache")
def test_loading_ahead_makes_nothing_and_leaves_damage_for_later():
    engine = OnnxEngine(threads=1)
    engine.prepare_if_exported(SUMMARY)
    assert not model_cache.models_folder().exists()
    path = model_cache.cached(cpu._file_name(SUMMARY), lambda path: path.write_bytes(bytes(999)))
    engine.prepare_if_exported(SUMMARY)
    assert path.read_bytes() == bytes(999)
    with pytest.raises(LookalikeError, match="cannot load"):
        engine.prepare(SUMMARY)


@pytest.mark.usefixtures("empty_cache")
def test_low_memory_deletes_no_healthy_model():
    def starve(path):
        raise RuntimeError("std::bad_alloc")

    path = model_cache.cached("model", lambda path: path.write_text("healthy"))
    with pytest.raises(LookalikeError, match="enough memory"):
        model_cache.load_cached("model", lambda path: pytest.fail("it was made again"), starve)
    assert path.read_text() == "healthy"


def test_downloads_are_pinned_verified_and_private(tmp_path, monkeypatch):
    import huggingface_hub

    file = tmp_path / "model.safetensors"
    file.write_bytes(b"the published weights")
    network = Network("tiny", "nobody/tiny", revision="a" * 40, digest=file_digest(file))
    served = [b"the published weights", b"other weights"]
    calls = []

    def download(repository, name, revision, force_download):
        calls.append((revision, force_download, huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY))
        file.write_bytes(served.pop(0))
        return str(file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments, **options: str(file))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    assert (downloads.model_file(network), calls) == (file, [])
    file.write_bytes(b"the pub")
    assert (downloads.model_file(network), calls) == (file, [("a" * 40, True, True)])
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY is False
    file.write_bytes(b"the pub")
    with pytest.raises(LookalikeError, match="not the expected file"):
        downloads.model_file(network)
