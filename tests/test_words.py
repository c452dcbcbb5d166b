"""Search in words: written words, concepts, and free text that matches nothing."""

import itertools
import logging
import shutil
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from indexer.decode.photo import decode
from indexer.decode.source import from_bytes
from indexer.features.batch import Batch
from indexer.features.ocr import Ocr
from indexer.ocr.reader import shared_reader
from indexer.ocr.terms import index_terms, misreadings, query_terms
from indexer.runtime.cpu import OnnxEngine
from indexer.runtime.squares import square
from indexer.store.store import Store
from indexer.store.words import pictures_with_any
from retrieval import Collection, LookalikeError
from tests.photos import encoded, names, photo, run_json

PAGES = {
    "bakery": ["Boulangerie Martin", "Croissant 2 x 1,25", "TOTAL EUR 12,50"],
    "hardware": ["MR. D.I.Y. HARDWARE", "Hammer 112.50", "TOTAL 1,234.00"],
    "smudged": ["Bouiangerie Dupont", "TOTAL 12.80"],
}
LINE_HEIGHT = 70


def page(lines, size=(640, 320)):
    image = Image.new("RGB", size, "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 40 + LINE_HEIGHT * number), line, "black", ImageFont.load_default(36))
    return image


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, lines in PAGES.items():
        page(lines).save(folder / f"{name}.png")
    sideways = Image.Exif()
    sideways[274] = 6
    page(["", "Platform nine"]).rotate(90, expand=True).save(folder / "sideways.jpg", exif=sideways)
    sign = photo("coffee")
    ImageDraw.Draw(sign).text((60, 20), "ESPRESSO", "white", ImageFont.load_default(70), stroke_width=1)
    sign.save(folder / "sign.jpg")
    photo("chelsea").save(folder / "cat.jpg")
    with Collection(tmp_path_factory.mktemp("written")) as collection:
        collection.index(folder, preset="fast")
        with pytest.raises(LookalikeError, match="index --with ocr"):
            collection.search(ocr="total")
        assert run_json(collection, "index", "--with", "ocr")[0]["updated"] == 6
        yield collection


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("BOULANGÉRIE", ["bakery", "smudged"]),
        ("12.50", ["bakery"]),
        ("€12,50", ["bakery"]),
        ("1234.00", ["hardware"]),
        ("12.60", []),
        ("diy hamer", ["hardware"]),
        ("total 12.80", ["smudged"]),
        ("dupont 12.30", ["smudged"]),
        ("crois", ["bakery"]),
        ("martin hammer", []),
        ("espresso", ["sign"]),
        ('total" OR "hammer', []),
    ],
)
def test_written_words_are_found(written, words, expected):
    assert names(written.search(ocr=words)) == expected


@pytest.mark.parametrize(("words", "line", "row"), [("12.50", "TOTAL EUR 12,50", 2), ("platform", "Platform nine", 1)])
def test_a_hit_gives_its_line_and_its_box_in_the_upright_picture(written, words, line, row):
    (hit,) = written.search(ocr=words)
    left, top, width, height = hit.box
    assert (hit.line, hit.score) == (line, 1)
    assert left == pytest.approx(40, abs=20)
    assert top + height / 2 == pytest.approx(62 + LINE_HEIGHT * row, abs=12)
    assert width > 3 * height


def test_written_words_combine_with_filters_and_other_criteria(written):
    assert names(written.search(ocr="total", name="hard")) == ["hardware"]
    assert names(written.search(ocr="espresso", concept="cup")) == ["sign"]


def test_a_removed_picture_leaves_no_words(written, tmp_path):
    with Collection(shutil.copytree(written.path, tmp_path / "copy")) as copy:
        copy.remove(copy.search(ocr="martin")[0].path)
    with closing(Store(tmp_path / "copy")) as store, store.reading() as connection:
        assert [len(pictures_with_any(connection, [word])) for word in ("martin", "hammer")] == [0, 1]


@pytest.mark.parametrize("words", ["", "?!", "a" * 301])
def test_words_that_cannot_be_searched_for_are_refused(written, words):
    with pytest.raises(LookalikeError):
        written.search(ocr=words)


def candidate(image):
    source = from_bytes(encoded(image))
    small, facts = decode(source, 224)
    return shared_reader().candidate(source, facts, square(small, 224))


def test_the_quick_test_stops_photos_and_lets_small_print_through():
    assert [name for name in ("chelsea", "coffee", "grass") if candidate(photo(name))] == []
    assert candidate(page(PAGES["bakery"], (1800, 2400)))


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_page_is_read_whichever_way_it_lies(angle):
    source = from_bytes(encoded(page(PAGES["bakery"]).rotate(angle, expand=True)))
    small, facts = decode(source, 224)
    boxes = {line.text: line.box for line in shared_reader().read(source, facts, square(small, 224))}
    left, top, right, _ = boxes["Boulangerie Martin"]
    distance_from_the_top_of_the_page = {90: right, 180: 1 - top, 270: 1 - left}[angle]
    assert distance_from_the_top_of_the_page < 0.35


def test_a_batch_keeps_its_order():
    engine = OnnxEngine(1)
    sources = [from_bytes(encoded(page([word], (320, 128)))) for word in ("first", "second", "third")]
    batch = Batch(engine, sources, *engine.load(sources, 224))
    assert [line.text for (line,) in Ocr().decode(Ocr().extract(batch))] == ["first", "second", "third"]


def test_pictures_of_any_shape_can_be_read():
    for size in [(1, 1), (3, 9000), (9000, 3)]:
        source = from_bytes(encoded(Image.new("RGB", size, "white")))
        small, facts = decode(source, 224)
        assert shared_reader().read(source, facts, square(small, 224)) == []


def test_misreadings_are_the_words_one_edit_away():
    def distance(one, other):
        table = np.add.outer(np.arange(len(one) + 1), np.arange(len(other) + 1))
        for row, column in itertools.product(range(len(one)), range(len(other))):
            replaced = table[row, column] + (one[row] != other[column])
            table[row + 1, column + 1] = min(replaced, table[row, column + 1] + 1, table[row + 1, column] + 1)
        return table[-1, -1]

    words = ["".join(letters) for length in range(2, 6) for letters in itertools.product("ab0", repeat=length)]
    assert misreadings("abba") & set(words) == {word for word in words if distance("abba", word) == 1}


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("RM12.50", "12.50"),
        ("12.50", "RM12.50"),
        ("1.234,50 €", "1,234.50"),
        ("12.5O", "12.50"),
        ("170. 00", "170.00"),
        ("東京駅", "東京"),
    ],
)
def test_a_query_meets_its_other_spellings(line, query):
    assert set(query_terms(query)) <= index_terms(line)


def test_text_says_when_nothing_matches(balanced, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lookalike"), "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "lookalike"):
        hits = balanced.search(text="a cup of coffee", top=12)
        assert names(hit for hit in hits if not hit.weak) == ["coffee"]
        assert not caplog.text
        for words in ("asdfghjkl", "a giraffe"):
            assert all(hit.weak for hit in balanced.search(text=words))
            assert f"Nothing matches {words!r} well" in caplog.text


def test_a_concept_uses_text_features_where_there_are_some(balanced, written):
    (hit,) = balanced.search(concept="astronaut", top=1)
    assert (names([hit]), hit.weak) == (["astronaut"], False)
    assert all(hit.weak for hit in balanced.search(concept="giraffe"))
    with pytest.raises(LookalikeError, match="'giraffe': after lookalike index --with text"):
        written.search(concept="giraffe")
    with pytest.raises(LookalikeError, match="did you mean elephant"):
        written.search(concept="elefant")


def test_a_concept_without_text_features_knows_what_is_absent(written):
    assert names(hit for hit in written.search(concept="cats") if not hit.weak) == ["cat"]
    assert all(hit.weak for hit in written.search(concept="horse"))
