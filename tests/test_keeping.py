"""The index keeps what it knows: through absence, edits, stalls and low memory."""

import os
import shutil
import time
import unicodedata

import pytest
from PIL import Image

from indexer.store import catalog
from indexer.sync import extraction, raw_pairs
from retrieval import LookalikeError
from tests.photos import counts, encoded, injecting, names, photo, run, run_json, shots
from tests.test_decode import dng


def forbid_describing(monkeypatch):
    monkeypatch.setattr(extraction, "progress_bar", lambda *arguments: pytest.fail("a photo was described"))


def everything_shown(collection):
    """By every way of listing or finding photos."""
    hits = collection.search(concept="cat", top=99) + collection.search(encoded(photo("coffee")), top=99)
    assert collection.info().images == len(collection.browse())
    return {hit.id for hit in hits} | set(collection.browse())


def add_rating(path, stars=5):
    data = path.read_bytes()
    packet = b"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x='adobe:ns:meta/' rating='%d'/>" % stars
    path.write_bytes(data[:2] + b"\xff\xe1" + (len(packet) + 2).to_bytes(2) + packet + data[2:])


@pytest.mark.parametrize("leftover", [".DS_Store", "desktop.ini", "lost+found/x", "README.txt"])
def test_a_root_without_any_image_is_offline(indexed, photos, leftover):
    shutil.rmtree(photos)
    (photos / leftover).parent.mkdir(parents=True)
    (photos / leftover).write_text("left behind")
    report = indexed.index()
    assert (counts(report), [problem.path for problem in report.offline]) == ({}, [str(photos)])
    assert (indexed.info().images, indexed.info().offline) == (12, [str(photos)])


def test_a_subfolder_returns_at_no_cost_for_thirty_days(indexed, photos, tmp_path, monkeypatch):
    present = everything_shown(indexed)
    shots("coffee", photos / "trip", 3)
    indexed.index()
    with_trip = everything_shown(indexed)
    now = time.time()

    def index_on_day(day):
        monkeypatch.setattr(catalog.time, "time", lambda: now + day * 86_400)
        return counts(indexed.index())

    (photos / "trip").rename(tmp_path / "away")
    assert index_on_day(0) == {"removed": 3, "unchanged": 12}
    assert everything_shown(indexed) == present
    assert (index_on_day(29), indexed.check().repaired) == ({"unchanged": 12}, [])
    (tmp_path / "away").rename(photos / "trip")
    with monkeypatch.context() as patched:
        forbid_describing(patched)
        assert index_on_day(29) == {"moved": 3, "unchanged": 12}
    assert everything_shown(indexed) == with_trip
    (photos / "trip").rename(tmp_path / "away")
    index_on_day(30)
    index_on_day(61)
    (tmp_path / "away").rename(photos / "trip")
    assert index_on_day(61) == {"added": 3, "unchanged": 12}


def test_remove_forgets_at_once_what_has_vanished_too(indexed, photos, tmp_path):
    shots("coffee", photos / "private", 2)
    indexed.index()
    (photos / "private").rename(tmp_path / "away")
    indexed.index()
    assert indexed.remove(photos / "private") == 0
    (tmp_path / "away").rename(photos / "private")
    assert counts(indexed.index()) == {"added": 2, "unchanged": 12}


def test_remove_forgets_a_linked_subfolder(indexed, photos, tmp_path):
    shots("coffee", tmp_path / "elsewhere/deep", 2)
    shots("rocket", tmp_path / "elsewhere", 1)
    (photos / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "alias").symlink_to(photos)
    indexed.index()
    assert (indexed.remove(tmp_path / "alias/link/deep"), indexed.remove(photos / "link")) == (2, 1)
    assert indexed.info().images == 12


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_match_however_they_are_composed(collection, photos, on_disk, typed):
    shots("coffee", photos / unicodedata.normalize(on_disk, "Privé"), 2)
    name = unicodedata.normalize(typed, "Privé")
    assert counts(collection.index(photos, preset="fast", exclude=[name])) == {"added": 12}
    collection.index(exclude=[""])
    assert collection.remove(photos / name) == 2


def test_excluding_everything_hides_everything(indexed):
    assert counts(indexed.index(exclude=["*.jpg"])) == {"removed": 12}


def test_previews_in_application_libraries_and_videos_are_skipped(collection, tmp_path):
    originals = ["A.photoslibrary/originals/0/a.jpeg", "B.aplibrary/Masters/b.jpg", "C.lrlibrary/1f/originals/c.jpg"]
    previews = ["A.photoslibrary/resources/derivatives/masters/a.jpeg", "B.aplibrary/Previews/b.jpg"]
    previews += ["C.lrlibrary/1f/previews/c", "Lightroom/Catalog Previews.lrdata/A/d_1440"]
    for name in [*originals, *previews, "clip.MOV", "film.mp4"]:
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / name).write_bytes(encoded(photo("coffee")))
    assert b"Skipped 2 videos" in run(collection, "index", tmp_path / "photos", "--preset", "fast").stderr
    hits = collection.search(concept="cup", top=99)
    assert {hit.path for hit in hits} == {str(tmp_path / "photos" / name) for name in originals}


def test_a_raw_is_skipped_only_beside_a_jpeg_of_the_same_scene(collection, tmp_path, monkeypatch):
    folder = tmp_path / "card"
    folder.mkdir()
    for stem, in_raw, in_jpeg in (("pair", "coffee", "coffee"), ("reused", "rocket", "chelsea")):
        (folder / f"{stem}.dng").write_bytes(dng(photo(in_raw).resize((451, 300)), 1))
        photo(in_jpeg).save(folder / f"{stem}.jpg")
    assert counts(collection.index(folder, preset="fast")) == {"added": 3}
    with monkeypatch.context() as patched:
        patched.setattr(raw_pairs, "extract", lambda *arguments: pytest.fail("a pair was opened again"))
        assert counts(collection.index()) == {"unchanged": 3}
    (folder / "pair.jpg").unlink()
    assert counts(collection.index()) == {"added": 1, "removed": 1, "unchanged": 2}


@pytest.fixture
def trained(collection, labelled, tmp_path):
    folder = shutil.copytree(labelled / "test", tmp_path / "labelled")
    collection.train("things", folder, preset="fast")
    return folder


def labels_by_name(collection):
    labels = collection.labels("things")
    return {os.path.basename(one.path): labels[one.id] for one in collection.pictures(labels)}


def test_labels_survive_edits_of_metadata(collection, trained):
    before = labels_by_name(collection)
    add_rating(trained / "cat/chelsea0.jpg")
    add_rating(trained / "cup/coffee0.jpg")
    (trained / "cup/coffee0.jpg").rename(trained / "coffee0.jpg")
    exif = Image.Exif()
    exif[274] = 6
    with Image.open(trained / "rocket/rocket0.jpg") as image:
        image.copy().save(trained / "rocket/rocket0.jpg", exif=exif)
    original = (trained / "cat/chelsea1.jpg").read_bytes()
    add_rating(trained / "cat/chelsea1.jpg")
    collection.index()
    assert labels_by_name(collection) == before
    (trained / "cat/chelsea1.jpg").write_bytes(original)
    collection.index()
    assert labels_by_name(collection) == before


def test_another_picture_under_the_same_name_inherits_no_label(collection, trained):
    photo("astronaut").save(trained / "cat/chelsea0.jpg")
    collection.index()
    assert "chelsea0.jpg" not in labels_by_name(collection)


@pytest.mark.parametrize(
    "fault",
    [
        "def fail():\n    raise MemoryError",
        "def fail():\n    import os, signal\n    os.kill(os.getpid(), signal.SIGKILL)",
    ],
    ids=["MemoryError", "killed by the system"],
)
def test_lack_of_memory_is_not_held_against_a_file(collection, photos, tmp_path, fault):
    photo("coffee").resize((333, 222)).save(photos / "large.png")
    code = f"""{fault}
from PIL import Image
resize = Image.Image.resize
Image.Image.resize = lambda image, *more: fail() if image.size == (333, 222) else resize(image, *more)"""
    (report,) = run_json(collection, "index", photos, "--preset", "fast", env=injecting(tmp_path, code))
    assert (report["added"], ["memory" in problem["reason"] for problem in report["failed"]]) == (12, [True])
    assert counts(collection.index()) == {"added": 1, "unchanged": 12}


@pytest.mark.parametrize("name", ["stuck.jpg", "stuck copy.jpg", "stuck"], ids=["decoding", "hashing", "crawling"])
def test_a_stalled_file_is_named_and_given_up_on(collection, photos, tmp_path, name):
    data = (photos / "coins.jpg").read_bytes()
    (photos / name).write_bytes(data if "copy" in name else data + b"\0")
    code = f"""import sys, time
from indexer import stalls
stalls.WARN_SECONDS, stalls.GIVE_UP_SECONDS = 1, 2
sys.addaudithook(lambda event, on: event == "open" and str(on[0]).endswith({name!r}) and time.sleep(999))"""
    done = run(collection, "index", photos, "--preset", "fast", env=injecting(tmp_path, code), timeout=100)
    assert f"Waiting for {photos / name}".encode() in done.stderr
    assert b"reading it does not finish" in done.stderr
    assert collection.info().files == 12
    collection.index()
    assert collection.info().files == 13


def test_a_query_that_crashes_the_decoder_is_only_an_error(indexed, tmp_path, monkeypatch):
    code = """import os
from PIL import Image
resize = Image.Image.resize
Image.Image.resize = lambda image, *more: os.abort() if image.size == (333, 222) else resize(image, *more)"""
    monkeypatch.setenv("PYTHONPATH", injecting(tmp_path, code)["PYTHONPATH"])
    with pytest.raises(LookalikeError, match="crashes the decoder"):
        indexed.search(photo("coffee").resize((333, 222)))
    assert names(indexed.search(photo("coffee"), top=1)) == ["coffee"]
