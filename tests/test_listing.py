"""list and the filters, on a small library whose dates and places are known."""

import base64
import gzip
import json
import os
import random
import re
import shutil
from datetime import date
from pathlib import Path

import pytest

from indexer.decode.source import from_bytes
from indexer.metadata.embedded import read_embedded
from retrieval import Collection, LookalikeError
from retrieval.pictures import Month, Place
from tests.photos import names, photo, run, run_json
from tests.tagged import exif_with, xmp_with

AREZZO = (43.4674, 11.8851)
ZURICH = (47.3717, 8.5423)
TIMES_SQUARE = (40.758, -73.9855)
# Each file's photo, capture date and position.
LIBRARY = {
    "2008 Italy/piazza.jpg": ("astronaut", "2008:10:22 16:28:39", AREZZO),
    "2008 Italy/Caffè.jpg": ("coffee", "2008:10:22 09:00:00", (43.4644, 11.8815)),
    "Trips/Zürich/cat.jpg": ("chelsea", "2015:10:31 23:59:59", ZURICH),
    "Trips/launch [1].jpg": ("rocket", "2021:04:11 15:47:53", TIMES_SQUARE),
    "Chats/IMG-20190305-WA0004.jpg": ("coins", None, None),
    "Chats/wall.jpg": ("brick", None, None),
}
NEWEST_FIRST = ["launch [1]", "IMG-20190305-WA0004", "cat", "piazza", "Caffè", "wall"]


def write_library(root):
    for name, (sample, original, position) in LIBRARY.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        photo(sample).resize((256, 256)).save(root / name, exif=exif_with(original=original, position=position))
    return root


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_library(tmp_path_factory.mktemp("above") / "library")


@pytest.fixture(scope="module")
def library(root, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("listing")) as collection:
        collection.index(root, preset="fast")
        yield collection


def test_list_gives_dates_and_places_newest_first(library):
    listed = run_json(library, "list")
    assert [Path(row["path"]).stem for row in listed] == NEWEST_FIRST
    fields = ("taken", "time", "place", "latitude", "longitude")
    assert [listed[3][name] for name in fields] == ["2008-10-22", "16:28:39", "Arezzo, Tuscany, Italy", *AREZZO]
    assert [listed[1][name] for name in fields] == ["2019-03-05", None, None, None, None]
    assert names(library.list(top=2)) == NEWEST_FIRST[:2]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"place": "arezzo"}, ["piazza", "Caffè"]),
        ({"place": "TUSCANY"}, ["piazza", "Caffè"]),
        ({"place": "Arezzo, Italy"}, ["piazza", "Caffè"]),
        ({"place": "Arezzo, France"}, []),
        ({"place": "zurich"}, ["cat"]),
        ({"place": "Zu\u0308rich"}, ["cat"]),
        ({"place": "new york"}, ["launch [1]"]),
        ({"place": "USA"}, ["launch [1]"]),
        ({"place": "york"}, []),
        ({"place": "43.4674,11.8851"}, ["piazza", "Caffè"]),
        ({"place": "43.4674, 11.8851, 100m"}, ["piazza"]),
        ({"place": (43.4674, 11.8851, 600)}, ["cat", "piazza", "Caffè"]),
        ({"place": "40.76,-73.99,2km"}, ["launch [1]"]),
        ({"name": "CAFFE"}, ["Caffè"]),
        ({"name": "italy piazza"}, ["piazza"]),
        ({"name": "img-*.jpg"}, ["IMG-20190305-WA0004"]),
        ({"name": "*[1]*"}, ["launch [1]"]),
        ({"name": "%"}, []),
        ({"name": "library"}, NEWEST_FIRST),
        ({"name": "above"}, []),
        ({"folder": "2008 italy"}, ["piazza", "Caffè"]),
        ({"folder": "Trips"}, ["launch [1]", "cat"]),
        ({"folder": "Trips/Zurich/"}, ["cat"]),
        ({"month": "October"}, ["cat", "piazza", "Caffè"]),
        ({"month": 10, "place": "Switzerland"}, ["cat"]),
        ({"since": "2015-10-31", "until": date(2015, 10, 31)}, ["cat"]),
    ],
    ids=str,
)
def test_a_filter_means_the_same_in_a_list_and_in_a_search(library, filters, expected):
    assert names(library.list(**filters)) == expected
    assert names(library.pictures(library.browse(**filters)[:1])) == expected[:1]
    assert sorted(names(library.search(concept="cat", **filters))) == sorted(expected)


def test_date_filters_agree_with_a_naive_comparison(library):
    everything = library.list()
    chance = random.Random(0)
    for _ in range(30):
        since, until = sorted(f"{chance.choice([2008, 2015, 2019, 2021])}-{chance.randint(1, 12):02}" for _ in range(2))
        expected = [one for one in everything if one.taken and since <= one.taken[:7] <= until]
        assert library.list(since=since, until=until) == expected


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"place": "95,10"}, "latitude up to 90"),
        ({"place": "43,11,-2"}, "radius"),
        ({"month": 13}, "not a month"),
        ({"since": "2024-00"}, "not a date"),
        ({"folder": "Trip"}, "no indexed photo"),
    ],
    ids=str,
)
def test_bad_filters_are_refused(library, filters, message):
    with pytest.raises(LookalikeError, match=message):
        library.list(**filters)


def test_the_command_says_what_it_left_out_and_why_nothing_passes(library):
    assert b"left out 1 undated photo" in run(library, "list", "--since", "2000").stderr
    assert b"Arezzo" in run(library, "list", "--place", "arezo").stderr
    assert [library.undated(), library.undated(until=2030), library.undated(until=2030, folder="Trips")] == [0, 1, 0]


def test_what_a_gallery_needs(library):
    timeline = library.timeline()
    assert timeline.ids == [picture.id for picture in library.list()]
    assert timeline.months[-3:] == [Month("2015-10", 1), Month("2008-10", 2), Month(None, 1)]
    places = library.places()
    assert Place("Tuscany", "region", 2) in places
    assert all(len(library.list(place=place.name)) == place.count for place in places)
    assert library.folder_names() == ["2008 Italy", "Chats", "Trips", "Zürich", "library"]


def test_positions_stay_out_of_contact_sheets(library, tmp_path):
    sheet = library.write_search_sheet(tmp_path / "sheet.html", [(None, library.search(concept="cat"))]).read_text()
    pictures = [base64.b64decode(text) for text in re.findall(r"base64,([\w+/=]+)", sheet)]
    assert len(pictures) == len(LIBRARY)
    assert not any(read_embedded(from_bytes(data)).position for data in pictures)
    assert "43.46" not in sheet


def test_dates_of_sidecars_and_names_belong_to_each_file(collection, tmp_path):
    def dates():
        return {os.path.basename(picture.path): picture.taken for picture in collection.list()}

    folder = tmp_path / "photos"
    folder.mkdir()
    photo("brick").save(folder / "a.jpg", exif=exif_with(modified="2020:05:14 10:00:00"))
    shutil.copy(folder / "a.jpg", folder / "IMG_20100101_120000.jpg")
    collection.index(folder, preset="fast")
    assert dates() == {"a.jpg": "2020-05-14", "IMG_20100101_120000.jpg": "2010-01-01"}
    assert names(collection.search(concept="cat", since=2015)) == ["a"]

    takeout = {"photoTakenTime": {"timestamp": "1171886400"}, "geoData": {"latitude": 43.4674, "longitude": 11.8851}}
    (folder / "a.jpg.json").write_text(json.dumps(takeout))
    collection.index()
    assert names(collection.list(place="Arezzo", until=2007)) == ["a"]

    (folder / "a.xmp").write_bytes(xmp_with('xmp:CreateDate="2001-02-03"'))
    collection.index()
    assert dates()["a.jpg"] == "2001-02-03"

    collection.index(folder / "a.jpg")
    assert dates()["a.jpg"] == "2001-02-03"

    folder.rename(tmp_path / "away")
    collection.index()
    assert dates()["a.jpg"] == "2001-02-03"

    (tmp_path / "away").rename(folder)
    for name in ("a.xmp", "a.jpg.json"):
        (folder / name).unlink()
    (folder / "IMG_20100101_120000.jpg").rename(folder / "2011-11-11.jpg")
    collection.index()
    assert dates() == {"a.jpg": "2020-05-14", "2011-11-11.jpg": "2011-11-11"}
    assert collection.places() == []


def test_the_shared_samples_of_dates_and_positions(data, collection):
    collection.index(data / "faults/dates", data / "formats/gps", preset="fast")
    assert [picture.taken for picture in collection.list(folder="dates")] == ["2007-02-19"] * 12
    for place in ("arezzo", "Italy"):
        assert names(collection.list(place=place)) == ["DSCN0042", "DSCN0021", "DSCN0010"]


def test_a_collection_of_format_1_is_filtered_by_what_it_has(tmp_path):
    packed = Path(__file__).with_name("data") / "format-1.sqlite.gz"
    (tmp_path / "collection.sqlite").write_bytes(gzip.decompress(packed.read_bytes()))
    with Collection(tmp_path) as old:
        before = old.list()
        assert names(old.list(name="COFFEE", folder="photos")) == ["coffee"]
        assert old.undated(since=1900) == sum(picture.taken is None for picture in before)
        assert old.list(place="Italy") == []
        old.index()  # Its drive is away.
        assert old.list() == before
