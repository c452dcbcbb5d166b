import os
import shutil
import subprocess

import pytest
from PIL import Image

from indexer.sync import extraction
from retrieval import Collection, LookalikeError
from tests.photos import counts, encoded, names, photo, run, run_json, shots


@pytest.fixture
def no_models(indexed, monkeypatch):
    """Fails any run that would describe a photo."""
    monkeypatch.setattr(extraction, "progress_bar", lambda *arguments: pytest.fail("a photo was described"))


def known(collection):
    return {hit.path for hit in collection.search(concept="cat", top=1000)}


def listing(folder):
    return {(path, path.stat().st_mtime_ns) for path in [folder, *folder.rglob("*")]}


def test_a_second_run_touches_only_what_changed(collection, photos):
    before = listing(photos)
    assert counts(collection.index(photos, preset="fast")) == {"added": 12}
    assert listing(photos) == before
    photo("coffee").rotate(20).save(photos / "brick.jpg")
    (photos / "grass.jpg").unlink()
    (photos / "coins.jpg").rename(photos / "money.jpg")
    shutil.copy(photos / "rocket.jpg", photos / "launch.jpg")
    os.utime(photos / "camera.jpg", (1, 1))
    shots("chelsea", photos / "new", 1)
    assert counts(collection.index()) == {"added": 1, "updated": 1, "moved": 1, "removed": 1, "unchanged": 10}
    assert (collection.info().images, collection.info().files) == (12, 13)
    assert names(collection.search(photos / "coffee.jpg", top=1)) == ["brick"]
    assert names(collection.search(photos / "rocket.jpg", top=1)) == ["launch"]


def test_an_edit_that_keeps_size_and_time_is_noticed(collection, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name, expected in (("coffee", "added"), ("chelsea", "updated")):
        photo(name).resize((200, 200)).save(folder / "a.bmp")
        os.utime(folder / "a.bmp", (5, 5))
        assert counts(collection.index(folder, preset="fast")) == {expected: 1}


def test_bad_files_are_named_and_tried_again_when_they_change(collection, photos):
    (photos / "a-empty.jpg").touch()
    (photos / "b-page.jpg").write_text("<!doctype html><html>404</html>")
    whole = (photos / "astronaut.jpg").read_bytes()
    (photos / "c-stub.jpg").write_bytes(whole[: len(whole) // 5])
    (photos / "d-most.jpg").write_bytes(whole[: len(whole) * 9 // 10])
    report = collection.index(photos, preset="fast")
    assert counts(report) == {"added": 13, "failed": 3}
    assert all(word in problem.reason for word, problem in zip(("empty", "web page", "truncated"), report.failed))
    assert collection.info().failed == collection.index().failed == report.failed
    assert names(report.damaged) == names(collection.info().damaged) == ["d-most"]
    for name in ("coffee", "rocket", "chelsea"):
        assert names(collection.search(encoded(photo(name)), top=1)) == [name]
    photo("coffee").save(photos / "a-empty.jpg")
    assert counts(collection.index()) == {"added": 1, "unchanged": 13, "failed": 2}


def test_odd_names_and_shapes_are_indexed_and_clutter_is_not(collection, tmp_path):
    root, data = tmp_path / "photos", encoded(photo("coffee"))
    clutter = [".hidden/a.jpg", "._a.jpg", "$RECYCLE.BIN/a.jpg", "x/@eaDir/a.jpg/b.jpg", "#recycle/a.jpg", "twin.CR2"]
    wanted = ["UPPER.JPG", "really-jpeg.png", "no-suffix", "x/odd.suffix", "twin.jpg"]
    for name in [*clutter, *wanted, "skip/a.jpg", "x/a.small.jpg"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    (root / "notes").write_text("not a photo")
    Image.new("RGB", (1, 1)).save(root / "dot.png")
    photo("coffee").resize((6000, 300)).save(root / "wide.jpg")
    with Collection(root / "own") as inside:
        assert counts(inside.index(root, preset="fast", exclude=["skip", "*.small.jpg"])) == {
            "added": 3,
            "unchanged": 4,
        }
        assert counts(inside.index()) == {"unchanged": 7}
        assert known(inside) == {str(root / name) for name in [*wanted, "dot.png", "wide.jpg"]}
        assert names(inside.search(data, top=6))[-1] == "wide"


def test_links_loops_and_pipes_do_no_harm(indexed, photos, tmp_path):
    outside = shots("coffee", tmp_path / "outside", 1)[0].parent
    (single,) = shots("rocket", tmp_path / "elsewhere", 1)
    links = {
        "folder": outside,
        "again": outside,
        "file.jpg": single,
        "loop": photos,
        "up": tmp_path,
        "self": photos / "self",
    }
    for name, target in {**links, "dangling.jpg": tmp_path / "none", "same.jpg": photos / "coins.jpg"}.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe.jpg")
    assert counts(indexed.index()) == {"added": 2, "unchanged": 12}
    assert indexed.duplicates() == []
    outside.rename(tmp_path / "unplugged")
    assert counts(indexed.index()) == {"unchanged": 13}
    assert indexed.info().images == 14


def test_a_file_that_vanishes_mid_run_is_only_named(collection, photos, monkeypatch):
    original = extraction.progress_bar

    def vanish(*arguments):
        (photos / "coins.jpg").unlink(missing_ok=True)
        return original(*arguments)

    monkeypatch.setattr(extraction, "progress_bar", vanish)
    assert counts(collection.index(photos, preset="fast")) == {"added": 11, "failed": 1}
    assert counts(collection.index()) == {"unchanged": 11}


def test_awkward_names_round_trip(collection, tmp_path):
    (root := tmp_path / "100% [a]_").mkdir()
    (decoy := tmp_path / "100% [a]_x").mkdir()
    awkward = ["é ü.jpg", "line\nbreak.jpg", "it's \\ 5%.jpg", "\x1b[31mred.jpg", os.fsdecode(b"caf\xe9.jpg")]
    for name, path in zip(awkward, shots("coffee", root, 5)):
        path.rename(root / name)
    shots("rocket", decoy, 1)
    run(collection, "index", root, decoy, "--preset", "fast")
    expected, query = {str(root / name) for name in awkward}, ("search", "--concept", "cup", "--folder", root)
    assert {hit["path"] for hit in run_json(collection, *query)} == expected
    assert set(map(os.fsdecode, run(collection, *query, "--null").stdout.split(b"\0")[:-1])) == expected
    lines = run(collection, *query).stdout.decode().splitlines()
    assert not any("\x1b" in line for line in lines)
    printed = [line.split("\t")[1] for line in lines]
    unquoted = [
        subprocess.check_output(["bash", "-c", f"printf %s {text}"]) if text[0] == "$" else text for text in printed
    ]
    assert set(map(os.fsdecode, unquoted)) == expected
    assert collection.remove(root) == 5
    assert collection.info().images == 1


@pytest.mark.usefixtures("no_models")
def test_overlapping_roots_index_a_file_once(indexed, photos, tmp_path):
    (photos / "sub").mkdir()
    (photos / "coins.jpg").rename(photos / "sub/coins.jpg")
    (tmp_path / "alias").symlink_to(photos)
    report = indexed.index(photos, photos / "sub", tmp_path / "alias", photos / "brick.jpg")
    assert counts(report) == {"moved": 1, "unchanged": 11}
    assert indexed.info().files == 12


@pytest.mark.usefixtures("no_models")
def test_an_unplugged_drive_keeps_its_photos_and_is_recognised_elsewhere(indexed, photos, tmp_path):
    photos.rename(tmp_path / "remounted")
    for _state in ("missing", "an empty mount point"):
        report = indexed.index()
        assert (counts(report), [problem.path for problem in report.offline]) == ({}, [str(photos)])
        assert (len(known(indexed)), indexed.info().offline) == (12, [str(photos)])
        photos.mkdir(exist_ok=True)
    assert counts(indexed.index(tmp_path / "remounted")) == {"moved": 12}
    assert known(indexed) == set(map(str, (tmp_path / "remounted").iterdir()))


def test_a_folder_that_cannot_be_listed_removes_nothing(indexed, photos, monkeypatch):
    shots("coffee", photos / "locked", 2)
    indexed.index()
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = indexed.index()
    assert (report.removed, report.offline[0].reason, indexed.info().images) == (0, "Permission denied", 14)


def test_only_a_file_known_to_be_gone_is_removed(collection, tmp_path):
    single, _ = shots("coffee", tmp_path / "loose", 2)
    shots("rocket", drive := tmp_path / "drive.raw", 1)
    collection.index(single, drive, preset="fast")
    single.unlink()
    shutil.rmtree(drive)
    report = collection.index()
    assert (counts(report), names(report.offline)) == ({"removed": 1}, ["drive"])


def test_an_emptied_mount_point_inside_a_root_removes_nothing(indexed, photos, monkeypatch):
    shots("coffee", photos / "usb", 2)
    shots("rocket", photos / "plain", 1)
    stat = os.stat

    def on_another_device(path, **options):
        status = stat(path, **options)
        return os.stat_result((*status[:2], 999, *status[3:])) if str(path).endswith("usb") else status

    with monkeypatch.context() as mounted:
        mounted.setattr(os, "stat", on_another_device)
        indexed.index()
    for path in photos.glob("*/*.jpg"):
        path.unlink()
    assert counts(indexed.index()) == {"removed": 1, "unchanged": 12}


def test_a_freed_id_is_never_used_again(indexed, photos):
    (newest,) = indexed.pictures([max(indexed.browse())])
    os.unlink(newest.path)
    indexed.index()
    shots("coffee", photos, 1)
    indexed.index()
    assert newest.id not in indexed.browse()
    assert newest.path not in {hit.path for hit in indexed.search(photos / "coffee0.jpg", top=99)}


def test_remove_forgets_and_the_collection_can_start_again(indexed, photos):
    with pytest.raises(LookalikeError, match="convert balanced"):
        indexed.index(photos, preset="balanced")
    with pytest.raises(LookalikeError, match="not in the collection"):
        indexed.remove(photos / "coins.jpg", photos / "none.jpg")
    assert indexed.remove(photos) == 12
    assert (indexed.info().images, indexed.info().roots, len(list(photos.iterdir()))) == (0, [], 12)
    indexed.index(photos / "coins.jpg", preset="balanced")
    assert names(indexed.search(photos / "brick.jpg")) == ["coins"]


def test_convert_waits_for_offline_photos_and_resumes(collection, labelled, tmp_path):
    drive = shutil.copytree(labelled / "test", tmp_path / "drive")
    collection.train("things", labelled / "train", preset="fast")
    collection.index(drive)
    drive.rename(tmp_path / "away")
    with pytest.raises(LookalikeError, match="6 photos cannot be read"):
        collection.convert("balanced")
    assert (collection.info().preset, len(collection.classify("things"))) == ("fast", 24)
    (tmp_path / "away").rename(drive)
    assert collection.convert("balanced") == 6
    assert (collection.info().preset, collection.check().repaired) == ("balanced", [])
    assert all(f"/{one.label}/" in one.path for one in collection.classify("things"))


def test_text_is_added_without_recomputing_the_rest(indexed, photos):
    with pytest.raises(LookalikeError, match="index --with text"):
        indexed.search(text="a cat")
    before = indexed.search(photos / "coffee.jpg")
    assert counts(indexed.index(with_text=True)) == {"updated": 12}
    assert indexed.search(photos / "coffee.jpg") == before
    shots("rocket", photos, 1)
    indexed.index()
    assert set(names(indexed.search(text="a rocket on its launch pad", top=2))) == {"rocket", "rocket0"}


def test_a_photo_folder_cannot_be_the_collection(photos):
    before = listing(photos)
    with pytest.raises(LookalikeError, match="holds photos"):
        Collection(photos).index(photos)
    assert listing(photos) == before
