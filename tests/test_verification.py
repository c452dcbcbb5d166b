"""Verdicts, and the geometry behind them."""

import random
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.edits import EDITS, in_a_post
from indexer.features.local import BITS, CELL_CENTRES, StoredLocal
from indexer.features.registry import features_of
from indexer.features.tiles import tile_boxes
from retrieval import PRESETS, LookalikeError
from retrieval.search import verified
from retrieval.verification.cells import Cells, hamming_distances, match_cells
from retrieval.verification.geometry import moved
from retrieval.verification.keypoints import find_keypoints, match_keypoints
from tests.photos import encoded, names, photo, run, run_json, shots
from tests.test_search import overlap


def random_codes(seed):
    return np.random.default_rng(seed).integers(0, 256, (28, 28, BITS // 8), np.uint8)


def cells_of(codes):
    return Cells.of(StoredLocal(codes.reshape(len(CELL_CENTRES), -1), np.zeros((len(CELL_CENTRES), 2)), b""))


def invoice(total):
    page = Image.new("RGB", (900, 1270), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 900, 120), "navy")
    lines = ["Invoice for garden tools", "Spade 24.00", "Rake 18.50", "Seeds 3.20", "Delivery 5.00", f"Total {total}"]
    for number, line in enumerate(lines):
        pen.text((80, 220 + 90 * number), line, "black", ImageFont.load_default(28))
    return page


def test_hamming_distances_count_the_differing_bits():
    first, second = (np.unpackbits(random_codes(seed)).reshape(-1, BITS) for seed in (0, 1))
    expected = (first[:, None] != second[::7]).sum(axis=2)
    assert (hamming_distances(cells_of(random_codes(0)), cells_of(random_codes(1)))[:, ::7] == expected).all()


def test_cells_give_the_shift_between_two_maps_and_nothing_for_strangers():
    codes = random_codes(0)
    shifted = random_codes(1)
    shifted[3:, 5:] = codes[:-3, :-5]
    alignment = match_cells(cells_of(codes), cells_of(shifted)).alignment
    assert alignment.inliers >= 25 * 23
    assert alignment.transform[:2] == pytest.approx(np.array([[1, 0, 5 / 28], [0, 1, 3 / 28]]), abs=0.01)
    assert match_cells(cells_of(codes), cells_of(random_codes(2))).alignment.inliers < 15


def test_keypoints_survive_a_turn_and_a_mirror():
    grey = np.asarray(photo("astronaut").convert("L").resize((200, 200)))
    keypoints = find_keypoints(grey)
    turned = match_keypoints(keypoints, find_keypoints(np.rot90(grey).copy()))
    assert moved(np.array([0.2, 0.1]), turned.transform) == pytest.approx([0.1, 0.8], abs=0.01)
    mirrored = match_keypoints(keypoints.mirrored(), find_keypoints(grey[:, ::-1].copy()))
    assert moved(np.array([0.2, 0.1]), mirrored.transform) == pytest.approx([0.8, 0.1], abs=0.01)
    assert match_keypoints(keypoints, find_keypoints(np.zeros_like(grey))).inliers == 0


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_a_copy_of_its_original_alone(balanced, edit):
    edited = EDITS[edit](photo("astronaut"), random.Random(0))
    first, second = balanced.search(edited, top=2)
    assert (names([first]), first.match, second.match) == (["astronaut"], "copy", "similar")
    assert first.score > 0.8 > 0.2 > second.score


def test_another_shot_is_the_same_and_cuts_keep_what_is_sure(balanced, samples):
    left = samples / "motorcycle_left.jpg"
    hits = balanced.search(left, top=99)
    assert [hit.match for hit in hits] == ["same"] + ["similar"] * 10
    assert 0.5 < hits[0].score <= 0.8
    assert balanced.search(left, match="same") == balanced.search(left, min_score=0.5) == hits[:1]
    assert balanced.search(left, match="copy") == []
    for wrong in ({"match": "twin"}, {"min_score": 2}, {"min_score": float("nan")}):
        with pytest.raises(LookalikeError):
            balanced.search(left, **wrong)
    with pytest.raises(LookalikeError, match="needs an image"):
        balanced.search(concept="cat", match="same")


def test_what_is_absent_scores_near_zero(balanced, samples):
    assert balanced.search(Image.new("RGB", (640, 480)), top=1)[0].score < 0.3  # The night sky.
    assert balanced.search(samples / "astronaut.jpg", top=1)[0].score < 0.2


def test_unlike_never_raises_a_score(balanced, samples):
    plain = {hit.path: hit.score for hit in balanced.search(text="a snowy forest", top=99)}
    hits = balanced.search(text="a snowy forest", unlike=[samples / "coins.jpg"], top=99)
    assert len(hits) == 11
    assert all(hit.score <= plain[hit.path] for hit in hits)


def test_a_folder_of_queries_gives_what_single_searches_give(balanced, tmp_path):
    paths = shots("coffee", tmp_path, 2) + shots("rocket", tmp_path, 2)
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    expected = [[], *(balanced.search(path, top=2) for path in paths)]
    assert list(balanced.search_many(tmp_path, top=2)) == expected
    with pytest.raises(LookalikeError, match="broken"):
        list(balanced.search_many([tmp_path / "broken.jpg"]))


def test_verdicts_need_no_files_and_no_other_pictures(collection, balanced, samples, tmp_path):
    folder = tmp_path / "drive"
    folder.mkdir()
    shutil.copy(samples / "motorcycle_right.jpg", folder)
    ImageOps.mirror(photo("motorcycle_right")).rotate(90, expand=True).save(folder / "turned.jpg")
    collection.index(folder)
    shutil.rmtree(folder)
    left = samples / "motorcycle_left.jpg"
    (among_many,) = balanced.search(left, top=1)
    among_two = collection.search(left)
    assert (names(among_two)[0], among_two[0].match) == ("motorcycle_right", "same")
    assert among_two[0].score == pytest.approx(among_many.score, abs=0.05)
    assert [collection.search(hit.id)[0].match for hit in among_two] == ["copy", "copy"]


def test_the_shortlist_grows_while_matches_keep_coming(indexed, photos, monkeypatch):
    monkeypatch.setattr(verified, "SHORTLIST", 4)
    monkeypatch.setattr(verified, "_SHORT_SHORTLIST", 4)
    crops = shots("coffee", photos, 12)
    indexed.index()
    assert {hit.path for hit in indexed.search(photos / "coffee.jpg", top=99, match="copy")} == set(map(str, crops))


def test_pages_that_differ_in_one_number_are_no_copies(collection, tmp_path):
    folder = tmp_path / "pages"
    folder.mkdir()
    invoice("50.70").save(folder / "paid.png")
    invoice("58.70").save(folder / "other.png")
    collection.index(folder, preset="fast")
    assert names(collection.search(encoded(invoice("50.70").resize((700, 988))), match="copy")) == ["paid"]


def test_a_plain_picture_has_copies_too(collection, tmp_path):
    folder = tmp_path / "plain"
    folder.mkdir()
    Image.new("RGB", (320, 240), "teal").save(folder / "teal.png")
    Image.new("RGB", (320, 240), "gold").save(folder / "gold.png")
    collection.index(folder, preset="fast")
    assert names(collection.search(encoded(Image.new("RGB", (320, 240), "teal")), match="copy")) == ["teal"]


@pytest.mark.parametrize("size", [(2400, 1000), (9000, 1600), (1080, 30000), (100, 65000)])
def test_tiles_overlap_and_cover_a_long_picture(size):
    spans = np.array(tile_boxes(*size))[:, (0, 2) if size[0] > size[1] else (1, 3)]
    assert len(spans) <= 32
    assert (spans[0, 0], spans[-1, 1]) == pytest.approx((0, 1))
    assert (spans[1:, 0] < spans[:-1].mean(axis=1) + 0.11 * np.diff(spans[0])).all()
    assert tile_boxes(1080, 2340) == []


@pytest.mark.parametrize("is_wide", [True, False])
def test_a_box_is_found_in_a_panorama_or_a_long_screenshot(indexed, photos, is_wide):
    parts = ["gravel", "rocket", "astronaut", "brick", "coffee", "grass", "coins", "camera"]
    strip = Image.new("RGB", (3200, 400) if is_wide else (400, 3200))
    for number, name in enumerate(parts):
        strip.paste(photo(name).resize((400, 400)), (400 * number, 0) if is_wide else (0, 400 * number))
    strip.save(photos / "strip.jpg")
    indexed.index()
    place = (800, 0, 400, 400) if is_wide else (0, 800, 400, 400)
    (hit,) = indexed.search(photos / "astronaut.jpg", box=(0, 0, 512, 512), match="same")
    assert names([hit]) == ["strip"]
    assert overlap(hit.box, place) > 0.8
    assert names(indexed.search(photos / "strip.jpg", box=place, match="same")) == ["astronaut"]
    region = indexed.explain(photos / "astronaut.jpg", photos / "strip.jpg")[0]
    assert overlap(region.other_box, place) > 0.8


def test_explain_shows_no_region_for_strangers_and_no_name_for_a_blank(balanced, samples):
    assert balanced.explain(samples / "astronaut.jpg", samples / "motorcycle_left.jpg") == []
    assert balanced.explain(Image.new("RGB", (300, 200), "grey")) == []
    left, right = (samples / f"motorcycle_{side}.jpg" for side in ("left", "right"))
    region = balanced.explain(left, right, box=(420, 200, 280, 260))[0]
    assert region.box == (420, 200, 280, 260)
    assert overlap(region.other_box, (375, 200, 280, 260)) > 0.7


def test_the_command_takes_folders_and_words_but_no_mistyped_file(balanced, tmp_path):
    shots("coffee", tmp_path / "new", 1)
    Image.effect_mandelbrot((300, 300), (-2, -1.5, 1, 1.5), 50).save(tmp_path / "new/fractal.png")
    done = run(balanced, "search", "new", "--match", "copy", cwd=tmp_path)
    assert done.stdout.decode().splitlines()[1].endswith("coffee.jpg\tcopy")
    assert f"Nothing matches {tmp_path / 'new/fractal.png'}." in done.stderr.decode()
    (hit,) = run_json(balanced, "search", "a furry cat", "--top", "1", cwd=tmp_path)
    assert hit["path"].endswith("chelsea.jpg")
    for mistyped in ("my cat.jpg", "IMG_1234", "neww"):
        assert b"cannot read" in run(balanced, "search", mistyped, status=1, cwd=tmp_path).stderr


def test_only_the_paper_preset_has_no_local_features():

    assert [name for name, recipe in PRESETS.items() if "local" not in [one.name for one in features_of(recipe)]] == [
        "paper"
    ]


def test_the_files_confirm_an_overlap_that_the_miniatures_miss(collection, data, tmp_path):
    folder = tmp_path / "drive"
    folder.mkdir()
    shutil.copy(data / "holidays/128501.jpg", folder)
    collection.index(folder)
    query = data / "holidays/128500.jpg"
    assert collection.search(query)[0].match == "same"
    shutil.rmtree(folder)
    assert collection.search(query)[0].match == "similar"


def test_two_posts_with_other_photos_are_no_copies(collection, tmp_path):
    rocket, cat = (in_a_post(photo(name).resize((400, 400)), random.Random(0)) for name in ("rocket", "chelsea"))
    folder = tmp_path / "posts"
    folder.mkdir()
    rocket.save(folder / "rocket.png")
    cat.save(folder / "cat.png")
    collection.index(folder, preset="fast")
    assert names(collection.search(encoded(rocket, quality=60), match="copy")) == ["rocket"]


def test_a_crowd_of_matches_is_verified_only_as_far_as_the_list_needs(indexed, photos, monkeypatch):
    shots("coffee", photos / "burst", 60)
    indexed.index()
    judged = []
    verdicts = verified.WholeImageJudge.verdicts

    def counting(judge, candidates, likeness):
        judged.extend(candidates)
        return verdicts(judge, candidates, likeness)

    monkeypatch.setattr(verified.WholeImageJudge, "verdicts", counting)
    few = indexed.search(photos / "coffee.jpg", top=5)
    assert len(judged) <= verified.SHORTLIST
    everything = indexed.search(photos / "coffee.jpg", top=99, match="same")
    assert (len(everything), everything[:5]) == (60, few)
