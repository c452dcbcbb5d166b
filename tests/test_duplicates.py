"""The promise: delete every extra, and no picture, detail or date is lost."""

import io
import os
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageOps, PngImagePlugin

from benchmarks.lookalikes import COPIES, VARIATIONS, invoice, screenshot
from indexer.decode.source import from_bytes
from indexer.errors import UnwritableError
from indexer.store.store import Store
from retrieval import Collection, LookalikeError, neighbourhood
from retrieval.duplicates import examiner
from retrieval.duplicates.comparison import Decoded, compare, may_be_copies
from retrieval.duplicates.contents import read_contents
from retrieval.duplicates.lineage import Better
from tests.photos import encoded, photo, run, run_json, shots

Tag = ExifTags.Base


def verdict_on(first, second):
    """None for different pictures, or else which file is the better."""
    sources = [from_bytes(first), from_bytes(second)]
    contents = [read_contents(source) for source in sources]
    if not may_be_copies(*contents):
        return None
    verdict = compare(*map(Decoded, sources, contents))
    return verdict.better if verdict.is_copy else None


def pixels_of(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def exif_with(main=None, details=None, gps=None):
    exif = Image.Exif()
    exif.update(main or {})
    exif.get_ifd(ExifTags.IFD.Exif).update(details or {})
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps or {})
    return exif


def names(paths):
    return [Path(path).name for path in paths]


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_confirmed_and_never_better_than_its_original(kind):
    chance = random.Random(kind)
    for picture in (photo("coffee"), photo("astronaut"), invoice(1, "123456")):
        original = encoded(picture, quality=88)
        copy = COPIES[kind](pixels_of(original), chance)
        assert verdict_on(original, copy) in (Better.FIRST, Better.EITHER)
        assert verdict_on(copy, original) in (Better.SECOND, Better.EITHER)


@pytest.mark.parametrize("kind", VARIATIONS)
def test_an_edit_or_another_frame_is_no_copy(kind):
    cat = photo("chelsea")
    assert verdict_on(encoded(cat), encoded(VARIATIONS[kind](cat, random.Random(0)))) is None


@pytest.mark.parametrize("draw", [invoice, screenshot])
def test_one_changed_digit_makes_another_picture(draw):
    first = draw(0, "408815")
    second = draw(0, "408315")
    assert verdict_on(encoded(first, "PNG"), encoded(second, "PNG")) is None
    assert verdict_on(encoded(first), encoded(second, quality=40)) is None
    assert verdict_on(encoded(first), encoded(second.reduce(2))) is None


def test_faint_writing_that_differs_everywhere_makes_another_picture():
    pages = [invoice(seed, "1").crop((0, 500, 1240, 1200)).point(lambda level: 230 + level // 10) for seed in (0, 7)]
    assert verdict_on(*(encoded(page, quality=90) for page in pages)) is None


def test_frames_from_a_tripod_are_told_apart_by_their_times_or_their_noise():
    def frame(seed, fraction, quality=92):
        noise = np.random.default_rng(seed).normal(0, 2, (400, 600, 1))
        pixels = (np.asarray(photo("coffee")) + noise).clip(0, 255).astype(np.uint8)
        times = {Tag.DateTimeOriginal: "2020:01:01 10:00:00", Tag.SubsecTimeOriginal: fraction}
        return encoded(Image.fromarray(pixels), quality=quality, exif=exif_with(details=times))

    assert verdict_on(frame(0, "10"), frame(0, "10", quality=80)) == Better.FIRST
    assert verdict_on(frame(0, "10"), frame(0, "20", quality=80)) is None
    assert verdict_on(frame(0, "10"), frame(1, "10")) is None


def test_a_soft_frame_that_moved_by_one_pixel_is_no_copy():
    soft = photo("chelsea").reduce(2).resize((1000, 660))
    assert verdict_on(encoded(soft.crop((0, 0, 990, 660))), encoded(soft.crop((1, 0, 991, 660)), quality=90)) is None


def test_the_original_beats_larger_files_that_were_made_from_it():
    original = encoded(photo("coffee"), quality=80)
    cup = pixels_of(original)
    assert verdict_on(original, encoded(cup, "PNG")) == Better.FIRST
    assert verdict_on(original, encoded(cup, quality=98)) == Better.FIRST
    assert verdict_on(original, encoded(cup.resize((1200, 800)), "PNG")) == Better.FIRST
    assert verdict_on(encoded(photo("coffee"), "PNG"), original) == Better.FIRST
    pillow_heif.register_heif_opener()
    heic = encoded(photo("coffee").reduce(2), "HEIF", quality=60)
    assert verdict_on(heic, encoded(pixels_of(heic), quality=95)) == Better.FIRST


def test_a_sharp_picture_is_never_the_extra_of_a_softer_one():
    cup = photo("coffee")
    assert verdict_on(encoded(cup), encoded(cup.filter(ImageFilter.GaussianBlur(0.5)))) in (Better.FIRST, None)


def test_a_poor_copy_in_a_large_file_never_makes_the_original_an_extra():
    original = encoded(photo("coffee"), quality=88)
    poor = pixels_of(encoded(pixels_of(original), quality=40))
    shrunk = pixels_of(encoded(pixels_of(original).resize((400, 267))))
    for copy in (encoded(poor, "PNG"), encoded(poor, quality=97), encoded(shrunk.resize((900, 600)), quality=95)):
        assert verdict_on(original, copy) in (Better.FIRST, Better.NEITHER)


def test_a_hidden_part_does_not_make_up_for_lost_detail():
    cup = photo("coffee")
    stereo = encoded(cup, "MPO", save_all=True, append_images=[cup.rotate(3)])
    assert read_contents(from_bytes(stereo)).hidden_parts == ["a second view"]
    assert verdict_on(encoded(cup, "PNG"), stereo) == Better.FIRST


def test_every_frame_and_page_counts():
    cup, cat, rocket = (photo(name).resize((160, 120)) for name in ("coffee", "chelsea", "rocket"))
    scan = encoded(cup, "TIFF", save_all=True, append_images=[cat])
    assert verdict_on(scan, encoded(cup, "TIFF", save_all=True, append_images=[rocket])) is None
    assert verdict_on(scan, encoded(cup, "TIFF")) is None
    assert (
        verdict_on(scan, encoded(cup, "TIFF", save_all=True, append_images=[cat], compression="tiff_lzw")) is not None
    )


def test_transparency_counts():
    def logo(text):
        image = Image.new("RGBA", (200, 100), (255, 255, 255, 0))
        ImageDraw.Draw(image).text((10, 10), text, "white", font_size=60)
        return encoded(image, "PNG")

    assert verdict_on(logo("ab"), logo("cd")) is None
    cut_out = photo("coffee").convert("RGBA")
    cut_out.paste((255, 255, 255, 0), (0, 0, 100, 100))
    assert verdict_on(encoded(cut_out.convert("RGB"), "PNG"), encoded(cut_out, "PNG")) == Better.SECOND


def test_a_copy_that_lost_its_colour_profile_is_found(data):
    pillow_heif.register_heif_opener()
    with Image.open(data / "formats/cameras/IMG_5195.HEIC") as image:
        profile = image.info["icc_profile"]
    cup = photo("coffee")
    assert verdict_on(encoded(cup, quality=92, icc_profile=profile), encoded(cup.reduce(2))) == Better.FIRST


@pytest.fixture(scope="module")
def shared_collection(tmp_path_factory):
    """Each test looks at a folder of its own."""
    with Collection(tmp_path_factory.mktemp("duplicates")) as collection:
        yield collection


@pytest.fixture
def groups_in(shared_collection):
    def index_and_group(*folders):
        shared_collection.index(folders, preset="fast")
        return shared_collection.duplicates(folders)

    return index_and_group


@pytest.fixture
def cups(tmp_path):
    """A folder with an original and a chat-sized copy."""
    folder = tmp_path / "cups"
    folder.mkdir()
    photo("coffee").save(folder / "original.jpg", quality=92)
    photo("coffee").reduce(2).save(folder / "chat.jpg")
    return folder


def test_the_known_faults(groups_in, data):
    def grouped(fault):
        return [names(group.paths) for group in groups_in(data / "faults" / fault)]

    for fault in ("documents", "first-frames", "black-and-white", "app-libraries", "raw-same-name"):
        assert grouped(fault) == [], fault
    assert grouped("best-copy") == [["a-original.heic", "a-export.jpg"], ["b-original.jpg", "b-pasted-no-exif.png"]]
    assert grouped("edits") == [["101000-original.jpg", "101000-tagged.jpg", "101000-chat.jpg"]]
    assert {"pq.heic", "hlg.heic", "sdr.jpg"} in map(set, grouped("hdr"))


def test_a_raw_file_and_its_jpeg_are_no_duplicates_whatever_their_names(groups_in, shared_collection, data, tmp_path):
    negative = shutil.copy(data / "faults/raw-same-name/IMG_8234.dng", tmp_path / "negative.dng")
    shared_collection.thumbnail(negative, 4000).save(tmp_path / "developed.jpg", quality=95)
    shutil.copy(negative, tmp_path / "negative copy.dng")
    (group,) = groups_in(tmp_path)
    assert names(group.paths) == ["negative.dng", "negative copy.dng"]


def test_a_copy_stays_if_only_it_has_some_metadata(groups_in, cups):
    small = photo("coffee").reduce(2)
    small.save(cups / "date.jpg", exif=exif_with(details={Tag.DateTimeOriginal: "2001:02:03 04:05:06"}))
    small.save(cups / "position.jpg", exif=exif_with(gps={1: "N", 2: (43, 28, 0), 3: "E", 4: (11, 53, 0)}))
    small.save(cups / "camera.jpg", exif=exif_with({Tag.Model: "Model 1"}))
    small.save(cups / "rating.jpg", xmp=b'<a xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="5"/>')
    small.save(cups / "keyword.jpg", xmp=b'<a xmlns:dc="dc"><dc:subject><Bag><li>cup</li></Bag></dc:subject></a>')
    small.save(cups / "sidecar.jpg", quality=70)
    (cups / "sidecar.xmp").write_text("<edits/>")
    small.save(cups / "video.jpg", xmp=b'<a xmlns:GCamera="g" GCamera:MotionPhoto="1"/>')
    text = PngImagePlugin.PngInfo()
    text.add_text("Description", "Breakfast")
    small.save(cups / "caption.png", pnginfo=text)
    (group,) = groups_in(cups)
    assert names(group.paths[:1] + group.extras) == ["original.jpg", "chat.jpg"]
    assert len(group.kept) == 8
    for path, reason in group.kept.items():
        assert Path(path).stem in reason


def test_metadata_that_the_keeper_has_too_keeps_nothing(groups_in, cups):
    exif = exif_with({Tag.Model: "Model 1"}, {Tag.DateTimeOriginal: "2001:02:03 04:05:06"})
    photo("coffee").save(cups / "original.jpg", quality=92, exif=exif)
    photo("coffee").reduce(2).save(cups / "chat.jpg", exif=exif)
    photo("coffee").reduce(3).save(cups / "IMG-20010205-WA0001.jpg")
    for name in ("original.xmp", "chat.xmp"):
        (cups / name).write_text("<edits/>")
    (group,) = groups_in(cups)
    assert sorted(names(group.extras)) == ["IMG-20010205-WA0001.jpg", "chat.jpg"]


def test_sixteen_bits_are_never_given_up(groups_in, tmp_path):
    grey = np.asarray(photo("coffee").convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey.astype(np.uint16) * 257 ^ 3).save(tmp_path / "deep too.png")
    Image.fromarray(grey).save(tmp_path / "a.png")
    (group,) = groups_in(tmp_path)
    assert (len(group.paths), names(group.extras)) == (3, ["a.png"])


def test_near_copies_form_no_chain(groups_in, tmp_path):
    """Each step is too slight to tell from compression, and the two ends are plainly different."""
    for step in range(9):
        photo("rocket").point(lambda level, step=step: level + step).save(tmp_path / f"{step}.jpg", quality=95 - step)
    groups = groups_in(tmp_path)
    assert len(groups) > 1
    for group in groups:
        keeper = int(Path(group.paths[0]).stem)
        assert all(abs(int(Path(extra).stem) - keeper) <= 2 for extra in group.extras)


def test_each_document_of_a_crowd_finds_its_own_copy_in_few_comparisons(groups_in, tmp_path, monkeypatch):
    for number in range(12):
        page = invoice(0, f"4088{number:02}").crop((0, 0, 700, 700))
        page.save(tmp_path / f"{number}.jpg", quality=90)
        ImageOps.mirror(page.reduce(2)).save(tmp_path / f"{number}-chat.jpg")
    compared = []
    monkeypatch.setattr(examiner.comparison, "compare", lambda *pair: compared.append(pair) or compare(*pair))
    groups = groups_in(tmp_path)
    assert sorted(names(group.paths) for group in groups) == sorted([f"{n}.jpg", f"{n}-chat.jpg"] for n in range(12))
    assert len(compared) <= 2 * 24


def test_the_original_of_exact_copies_is_told_by_its_name_and_age(groups_in, cups):
    (cups / "chat.jpg").unlink()
    for age, name in enumerate(("b.jpg", "copy of a.jpg", "a (1).jpg", "a - Copy.jpg")):
        shutil.copy(cups / "original.jpg", cups / name)
        os.utime(cups / name, (0, 2_000_000 - age))
    os.utime(cups / "original.jpg", (0, 2_000_000 - 0.5))
    (group,) = groups_in(cups)
    assert (group.kind, names(group.paths)[0]) == ("exact", "original.jpg")
    assert group.spare_bytes == 4 * (cups / "b.jpg").stat().st_size


def test_one_file_under_two_names_is_no_copy(groups_in, cups):
    os.link(cups / "original.jpg", cups / "same original.jpg")
    os.link(cups / "chat.jpg", cups / "same chat.jpg")
    (cups / "a.jpg").symlink_to(cups / "original.jpg")
    (group,) = groups_in(cups)
    assert (names(group.paths), group.spare_bytes) == (["original.jpg", "chat.jpg"], 0)


def test_the_target_of_a_link_is_never_its_extra(groups_in, cups, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.jpg").symlink_to(cups / "original.jpg")
    groups_in(tmp_path / "links")
    (group,) = groups_in(tmp_path / "links", cups)
    assert names(group.paths) == ["original.jpg", "chat.jpg"]


def test_a_share_that_is_mounted_twice_holds_no_copies(groups_in, shared_collection, tmp_path, monkeypatch):
    """Hard links share their stamp, as two mounts do. Only the device's number is made up."""
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    photo("coffee").save(first / "cup.jpg")
    os.link(first / "cup.jpg", second / "cup.jpg")
    groups_in(first, second)
    real_stat = os.stat

    def stat(path, **options):
        status = real_stat(path, **options)
        if str(path) != str(second / "cup.jpg"):
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | {"st_dev": status.st_dev + 1})

    monkeypatch.setattr(os, "stat", stat)
    assert shared_collection.duplicates(first, second) == []
    assert shared_collection.duplicates(first, second, scenes=True) == []


def test_files_that_are_gone_or_changed_are_in_no_group(groups_in, shared_collection, cups):
    photo("coffee").resize((200, 133)).save(cups / "tiny.jpg")
    shutil.copy(cups / "chat.jpg", cups / "edited later.jpg")
    assert len(groups_in(cups)[0].extras) == 3
    (cups / "original.jpg").unlink()
    photo("chelsea").save(cups / "edited later.jpg")
    (group,) = shared_collection.duplicates(cups)
    assert names(group.paths) == ["chat.jpg", "tiny.jpg"]


def test_nothing_in_an_applications_library_is_an_extra(groups_in, cups):
    originals = cups / "Photos Library.photoslibrary/originals/A"
    originals.mkdir(parents=True)
    shutil.copy(cups / "chat.jpg", originals / "A1.jpeg")
    (group,) = groups_in(cups)
    assert (names(group.extras), names(group.kept)) == (["chat.jpg"], ["A1.jpeg"])


def test_folders_limit_both_keepers_and_extras(groups_in, shared_collection, cups, tmp_path):
    (tmp_path / "cups too").mkdir()
    shutil.copy(cups / "original.jpg", tmp_path / "cups too")
    assert len(groups_in(tmp_path)[0].paths) == 3
    assert shared_collection.duplicates(tmp_path / "cups too") == []
    assert shared_collection.duplicates(cups)[0].extras == [str(cups / "chat.jpg")]
    with pytest.raises(LookalikeError, match="nowhere"):
        shared_collection.duplicates(tmp_path / "nowhere")


def test_verdicts_are_remembered_and_need_no_writing(collection, cups, monkeypatch):
    def refuse(*arguments):
        raise UnwritableError("read-only")

    collection.index(cups, preset="fast")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "writing", refuse)
        unsaved = collection.duplicates()
    with monkeypatch.context() as patch:
        patch.setattr(examiner, "read_source", refuse)
        assert collection.duplicates() == []
    assert collection.duplicates() == unsaved != []
    monkeypatch.setattr(examiner, "read_source", refuse)
    assert collection.duplicates() == unsaved


def test_the_user_chooses_a_keeper_or_dismisses_a_group(collection, cups):
    shutil.copy(cups / "original.jpg", cups / "second.jpg")
    collection.index(cups, preset="fast")
    collection.choose_keeper(cups / "second.jpg")
    assert names(collection.duplicates()[0].extras) == ["original.jpg", "chat.jpg"]
    collection.choose_keeper(cups / "chat.jpg")
    (group,) = collection.duplicates()
    assert (names(group.paths)[0], group.extras, group.reason) == ("chat.jpg", [], "You chose it.")
    collection.restore_duplicates()
    collection.dismiss_duplicates(group.paths)
    (cups / "chat.jpg").rename(cups / "moved.jpg")
    collection.index()
    assert collection.duplicates() == []
    photo("coffee").reduce(3).save(cups / "new.jpg")
    collection.index()
    assert names(collection.duplicates()[0].extras) == ["new.jpg"]
    collection.restore_duplicates(cups / "moved.jpg")
    assert names(collection.duplicates()[0].extras) == ["moved.jpg", "new.jpg"]
    with pytest.raises(LookalikeError, match="not an indexed photo"):
        collection.choose_keeper(cups / "chat.jpg")


def test_the_command_prints_only_extras_for_deleting(groups_in, shared_collection, cups):
    groups_in(cups)
    chat = cups / "chat.jpg"
    done = run(shared_collection, "duplicates", cups, "-0")
    assert done.stdout == os.fsencode(chat) + b"\0"
    assert f"{chat.stat().st_size} bytes" in done.stderr.decode()
    assert run(shared_collection, "duplicates", cups, "--extras").stdout.decode() == f"{chat}\n"
    assert run(shared_collection, "duplicates", cups, "--scenes", "-0").stdout == b""
    (group,) = run_json(shared_collection, "duplicates", cups)
    assert (group["extras"], group["reason"]) == ([str(chat)], "It has the most pixels.")


def test_scenes_hold_other_shots_and_have_no_extras(groups_in, shared_collection, photos):
    cups = [photos / "coffee.jpg", *shots("coffee", photos, 3)]
    assert groups_in(photos) == []
    scenes = shared_collection.duplicates(photos, scenes=True)
    expected = [sorted(names(cups)), ["motorcycle_left.jpg", "motorcycle_right.jpg"]]
    assert sorted(sorted(names(scene.paths)) for scene in scenes) == expected
    assert [scene.extras for scene in scenes] == [[], []]
    shared_collection.dismiss_duplicates(cups, scenes=True)
    assert len(shared_collection.duplicates(photos, scenes=True)) == 1


def test_different_pages_are_no_scene_and_verdicts_are_remembered(groups_in, shared_collection, data, monkeypatch):
    receipts = sorted((data / "receipts/scans").iterdir())[21:27]
    folders = [*receipts, data / "faults/documents", data / "faults/edits"]
    groups_in(*folders)
    scenes = shared_collection.duplicates(folders, scenes=True)
    assert [sorted(names(scene.paths)) for scene in scenes] == [
        [f"meme{number}.jpg" for number in range(4)],
        sorted(os.listdir(data / "faults/edits")),
    ]
    monkeypatch.setattr(neighbourhood, "stored_appearances", None)
    assert shared_collection.duplicates(folders, scenes=True) == scenes


def test_different_things_of_one_kind_are_no_scene(groups_in, shared_collection, data):
    planes = sorted((data / "caltech101/airplanes").iterdir())[:8]
    groups_in(*planes)
    assert shared_collection.duplicates(planes, scenes=True) == []
