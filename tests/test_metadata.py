"""Dates, positions and place names, read from single files."""

import io
import json
import math
import struct
from datetime import datetime

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from indexer.decode.formats import all_formats
from indexer.decode.source import from_bytes
from indexer.metadata.clues import Embedded
from indexer.metadata.embedded import read_embedded
from indexer.metadata.folding import folded
from indexer.metadata.gazetteer import Gazetteer
from indexer.metadata.names import moment_in_name
from indexer.metadata.places import distances_km
from indexer.metadata.sidecars import read_sidecars, sidecars_of
from tests.photos import encoded
from tests.tagged import exif_with, xmp_with

all_formats()
TILE = Image.new("RGB", (32, 32), "teal")
EVENING = "2007-02-19T23:30:00"
RIO = (-22.9519, -43.2105)


def embedded(kind="JPEG", **options):
    return read_embedded(from_bytes(encoded(TILE, kind, **options)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "JXL"])
def test_every_format_gives_its_date_and_position(kind):
    found = embedded(kind, exif=exif_with(original="2007:02:19 23:30:00", position=RIO))
    assert found.taken == EVENING
    assert found.position == pytest.approx(RIO, abs=1e-5)


@pytest.mark.parametrize("bad", ["0000:00:00 00:00:00", "    :  :     :  :  ", "", "2007:02:30 10:00:00", "soon"])
def test_an_invalid_date_hides_no_other(bad):
    assert embedded(exif=exif_with(original=bad, digitized="2007:02:19 23:30:00")).taken == EVENING
    assert embedded(exif=exif_with(original=bad, modified="2007:02:19 23:30:00")) == Embedded(None, EVENING, None)


def test_exif_comes_before_xmp_and_xmp_before_the_modification_date():
    packet = xmp_with('photoshop:DateCreated="2001-01-01T10:00:00+02:00"')
    assert embedded(exif=exif_with(digitized="2007:02:19 23:30:00"), xmp=packet).taken == EVENING
    assert embedded(exif=exif_with(modified="2020:05:14 10:00:00"), xmp=packet).taken == "2001-01-01T10:00:00"


def test_xmp_may_hold_elements_a_day_without_a_time_and_a_position():
    position = 'exif:GPSLatitude="22,57.114S" exif:GPSLongitude="43,12,37.8W"'
    found = embedded(xmp=xmp_with(position, "<xmp:CreateDate>2007-02-19</xmp:CreateDate>"))
    assert found == Embedded("2007-02-19", None, RIO)


def test_png_metadata_counts_after_the_pixels_and_when_it_is_long():
    chunks = PngImagePlugin.PngInfo()
    packet = xmp_with(f'xmp:CreateDate="{EVENING}"', " " * 2_000_000)
    chunks.add_itxt("XML:com.adobe.xmp", packet.decode(), zip=True)
    assert embedded("PNG", pnginfo=chunks).taken == EVENING
    late = io.BytesIO()
    PngImagePlugin.putchunk(late, b"eXIf", exif_with(original="2007:02:19 23:30:00").removeprefix(b"Exif\0\0"))
    plain = encoded(TILE, "PNG")
    assert read_embedded(from_bytes(plain[:-12] + late.getvalue() + plain[-12:])).taken == EVENING


def test_raw_containers_give_their_dates():
    def box(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    def directory(tags):
        exif = Image.Exif()
        exif.update(tags)
        return exif.tobytes().removeprefix(b"Exif\0\0")

    original = {ExifTags.Base.DateTimeOriginal: "2007:02:19 23:30:00"}
    canon = box(b"CMT1", directory({271: "Canon"})) + box(b"CMT2", directory(original)) + box(b"CMT4", directory({}))
    cr3 = box(b"ftyp", b"crx \0\0\0\1") + box(b"moov", box(b"uuid", bytes(16) + canon))
    olympus = b"MMOR" + exif_with(original="2007:02:19 23:30:00")[10:]
    assert [read_embedded(from_bytes(data)).taken for data in (cr3, olympus)] == [EVENING, EVENING]


@pytest.mark.parametrize("position", [(0, 0), (95, 10), (10, 200)])
def test_a_position_without_a_fix_or_off_the_earth_is_none(position):
    assert embedded(exif=exif_with(position=position)).position is None


def test_seconds_written_as_zero_over_zero_count_as_zero():
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (43, 30, IFDRational(0, 0)), 3: "E", 4: (11, 45, IFDRational(0, 0))}
    assert embedded(exif=exif.tobytes()).position == (43.5, 11.75)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_tags_never_raise_or_give_an_impossible_position():
    chance = np.random.default_rng(0)
    whole = encoded(TILE, exif=exif_with(original="2007:02:19 23:30:00", position=RIO))
    for _ in range(300):
        data = np.frombuffer(whole, np.uint8).copy()
        data[chance.integers(24, 260, 4)] = chance.integers(0, 256, 4)
        latitude, longitude = read_embedded(from_bytes(data.tobytes())).position or RIO
        assert abs(latitude) <= 90 and abs(longitude) <= 180


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("IMG-20070219-WA0004.jpg", "2007-02-19"),
        ("IMG_20070219_233000.jpg", EVENING),
        ("PXL_20070219_233000123.MP.jpg", EVENING),
        ("IMG20070219233000.jpg", EVENING),
        ("Screenshot_2007-02-19-23-30-00-123_com.app.png", EVENING),
        ("Screenshot 2007-02-19 at 11.30.00\u202fPM.png", EVENING),
        ("Bildschirmfoto 2007-02-19 um 23.30.00.png", EVENING),
        ("WhatsApp Image 2007-02-19 at 23.30.00 (1).jpeg", EVENING),
        ("Screen Shot 2007-02-19 at 9.05.00 AM.png", "2007-02-19T09:05:00"),
        ("1965.07.04 picnic.tif", "1965-07-04"),
        ("DSCN0010.jpg", None),
        ("2008_010203.jpg", None),
        ("20071345.jpg", None),
        ("20991231.jpg", None),
        ("3120070219_a1b2c3.jpg", None),
        ("9f3a20070219c4d5.jpg", None),
    ],
)
def test_dates_in_names(name, moment):
    assert moment_in_name(name) == moment


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.xmp"),
        ("a.NEF", "a.XMP"),
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("PXL_20240817_202602411.MP.jpg", "PXL_20240817_202602411.MP.jpg.supplemental-met.json"),
    ],
)
def test_sidecars_are_found_by_the_names_that_their_writers_give(photo, sidecar):
    assert sidecars_of(f"/p/{photo}", {f"/p/{sidecar}", "/p/b.jpg.json", "/q/a.xmp"}) == [f"/p/{sidecar}"]


def test_a_numbered_photo_does_not_take_the_sidecar_of_its_namesake():
    assert sidecars_of("/p/a(1).jpg", {"/p/a.jpg.json"}) == []


def test_sidecars_complete_each_other_and_broken_ones_say_nothing(tmp_path):
    takeout = {"photoTakenTime": {"timestamp": "1171886400"}, "geoData": {"latitude": RIO[0], "longitude": RIO[1]}}
    contents = {
        "broken.xmp": b"<x:xmp",
        "broken.json": b'{"photoTakenTime": [',
        "other.json": b"[1, 2]",
        "a.xmp": xmp_with(f'exif:DateTimeOriginal="{EVENING}"'),
        "a.json": json.dumps(takeout).encode(),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    paths = [str(tmp_path / name) for name in contents]
    assert read_sidecars(paths) == (EVENING, RIO)
    assert read_sidecars(paths[-1:]).taken == datetime.fromtimestamp(1171886400).isoformat()


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer()


@pytest.mark.parametrize(
    ("position", "town", "country"),
    [
        ((43.4674, 11.8851), "Arezzo", "Italy"),
        ((51.5007, -0.1246), "London", "United Kingdom"),
        ((40.7484, -73.9857), "New York City", "United States"),
        ((48.8049, 2.1204), "Versailles", "France"),
        ((41.9031, 12.4663), "Rome", "Italy"),
        ((41.9022, 12.4539), "Vatican City", "Vatican City"),
        ((37.5796, 126.977), "Seoul", "South Korea"),
        ((-16.8, -179.99), "", "Fiji"),
    ],
)
def test_landmarks_get_the_names_that_people_use(gazetteer, position, town, country):
    locality = gazetteer.locate(position)
    assert (locality.town, locality.country) == (town, country)


def test_the_open_sea_has_no_name(gazetteer):
    assert gazetteer.locate((30, -40)) is None


def test_distances_agree_with_the_spherical_law_of_cosines():
    chance = np.random.default_rng(0)
    for one, other in chance.uniform([-90, -180], [90, 180], (50, 2, 2)):
        (a, x), (b, y) = np.radians([one, other])
        expected = 6371 * math.acos(math.sin(a) * math.sin(b) + math.cos(a) * math.cos(b) * math.cos(x - y))
        assert distances_km(tuple(one), other[:1], other[1:])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("written", "typed"),
    [("Zürich", "ZURICH"), ("Łódź", "lodz"), ("Tromsø", "tromso"), ("Gießen", "giessen"), ("İzmir", "izmir")],
)
def test_folding_drops_case_and_accents(written, typed):
    assert folded(written) == folded(typed)
