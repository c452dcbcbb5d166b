"""Class folders and tables, as people keep them."""

import os
import tracemalloc

import numpy as np
import openpyxl
import pytest

from retrieval import LookalikeError
from retrieval.classify.labels import read_labels

CLEAN = "path,label\nsub/a.jpg,café\nb.jpg,café\nc.jpg,dog\n"
EXPECTED = {"a.jpg": ["café"], "b.jpg": ["café"], "c.jpg": ["dog"]}


def make_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"\xff\xd8\xff" + name.encode())


def by_name(source, known=()):
    return {os.path.basename(path): list(signs) for path, signs in read_labels(source, known).items()}


@pytest.fixture
def table(tmp_path):
    make_files(tmp_path, "sub/a.jpg", "b.jpg", "c.jpg")

    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return by_name(tmp_path / "labels.csv")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("My photos, 2024\n\n" + CLEAN.replace("\n", ",,\n,,\n") + "Total,3\n", "utf-8"),
        (CLEAN.partition("\n")[2], "utf-8"),
        (CLEAN.replace(".jpg", ""), "utf-8"),
        ('Notes,CLASS,File\n"x, y", café ,SUB\\A.JPG\n,Café,b.jpg\n,dog,"c.jpg"\n', "utf-8"),
    ],
)
def test_tables_as_people_save_them(table, text, encoding):
    assert table(text, encoding) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r", "utf-8", "utf-16"])
def test_cyrillic_labels(table, encoding, caplog):
    assert table("файл;метка\nb.jpg;кошка\nc.jpg;собака\n", encoding) == {"b.jpg": ["кошка"], "c.jpg": ["собака"]}
    assert ("not in Unicode" in caplog.text) == (not encoding.startswith("utf"))


def test_no_row_without_a_suffix_is_dropped_silently(table, tmp_path, caplog):
    make_files(tmp_path, "first", "last")
    assert table("first,x\nb.jpg,y\nlast,z\n") == {"first": ["x"], "b.jpg": ["y"], "last": ["z"]}
    assert caplog.text == ""
    assert table("file,label\ngone,x\nb.jpg,y\nlost,z\n") == {"b.jpg": ["y"]}
    assert [record.args[1:] for record in caplog.records] == [(2, "gone"), (4, "lost")]


def test_tables_with_several_labels_or_no_clear_meaning(table, tmp_path):
    assert table("b.jpg,x; y\nc.jpg,x\nc.jpg,z") == {"b.jpg": ["x", "y"], "c.jpg": ["x", "z"]}
    make_files(tmp_path, "c.png")
    cases = {
        "file,who,where\nb.jpg,x,y": "head the one",
        "b.jpg,x\n" * 400 + "c.jpg,x,y": "head the one",
        CLEAN + "d.jpg,dog": "line 5: there is no file d.jpg",
        "b.jpg,x\ngone,y\nc.jpg,z": "line 2: there is no file gone",
        "b,x\nc,y": "c.jpg or c.png",
        "": "no rows",
    }
    for text, message in cases.items():
        with pytest.raises(LookalikeError, match=message):
            table(text)


def test_workbooks(tmp_path):
    make_files(tmp_path, "17.jpg", "b.jpg")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("train")
    for row in (["My photos"], [], [None, "File", "Class", "Size"], [None, 17, 3.0, 1.5], [None, "b.jpg", "кот", 2]):
        sheet.append(row)
    workbook.save(path := tmp_path / "labels.xlsx")
    assert by_name(path) == {"17.jpg": ["3"], "b.jpg": ["кот"]}
    workbook.copy_worksheet(sheet).title = "test"
    workbook.save(path)
    with pytest.raises(LookalikeError, match="sheets train and test"):
        by_name(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(LookalikeError, match="not a readable workbook"):
        by_name(path)


def test_a_long_table_is_streamed(table):
    table(CLEAN)
    text = "path,label,note\n" + "b.jpg,cat,taken on a sunny day\n" * 20_000
    tracemalloc.start()
    labels = table(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert labels == {"b.jpg": ["cat"]}
    assert peak < 4 * len(text)


def test_nested_folders_give_the_classes_that_hold_the_photos(tmp_path, caplog):
    make_files(tmp_path / "shop", "Fruit/Apple/Red/a.jpg", "Fruit/Kiwi/b.jpg", "Vegetables/Pepper/Red/c.jpg")
    expected = {"a.jpg": ["Fruit/Apple/Red"], "b.jpg": ["Kiwi"], "c.jpg": ["Vegetables/Pepper/Red"]}
    assert by_name(tmp_path / "shop") == expected
    assert "the 3 folders that hold the photos" in caplog.text
    assert by_name(tmp_path / "shop", ["fruit", "Vegetables"])["b.jpg"] == ["fruit"]

    make_files(tmp_path / "part", "Fruit/Apple/Red/a.jpg")
    assert by_name(tmp_path / "part", ["Fruit/Apple/Red", "Kiwi"]) == {"a.jpg": ["Fruit/Apple/Red"]}
    make_files(tmp_path / "split", "train/cat/a.jpg", "val/Cat/b.jpg", "train/cat/c.jpg", "dog/test/d.jpg")
    assert by_name(tmp_path / "split") == {"a.jpg": ["cat"], "b.jpg": ["cat"], "c.jpg": ["cat"], "d.jpg": ["dog"]}


def test_a_mapping_may_come_from_numpy():
    given = dict(zip(np.array([4, 5]), np.array([0, 1]))) | {6: np.array(["a", "0"]), 7: [], 8: {}}
    assert read_labels(given) == {4: {"0": 1}, 5: {"1": 1}, 6: {"a": 1, "0": 1}, 8: {"0": -1}}
