"""Measures finding photos by date, place and words.

python -m benchmarks.finding --work WORK --data DATA [SECTION...]

DATA holds receipts/, holidays/, voc2012/ and formats/. Collections in WORK are kept, and used again.
"""

import csv
import io
import random
import shutil
import string
from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import numpy as np
from PIL import ExifTags, Image

from benchmarks import screens
from benchmarks.synthetic import made_up_metadata
from benchmarks.table import main, row
from benchmarks.timing import medians, ours, ratio, timed
from indexer.crawl import Survey
from indexer.decode.photo import decode
from indexer.decode.source import from_bytes, read_source
from indexer.features.metadata import Metadata
from indexer.features.ocr import Ocr
from indexer.metadata.clues import Embedded
from indexer.metadata.embedded import read_embedded
from indexer.ocr.lines import Line
from indexer.ocr.reader import shared_reader
from indexer.presets import PRESETS
from indexer.runtime.squares import square
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.catalog import FileRow
from indexer.store.metadata import forget_details
from indexer.store.settings import Settings, write_settings
from indexer.store.store import Store
from indexer.sync.metadata import refresh_metadata
from indexer.sync.report import IndexReport
from retrieval import Collection
from retrieval.search.criteria.concept import classes_of

_AREZZO = (43.4674, 11.8851)
_VOC_WORDS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}
_NOT_IN_VOC = "zebra, igloo, tornado, octopus, passport, kangaroo, telescope, cactus, submarine, a bowl of ramen"


def _photos(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.jpg"))


def _share(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    return f"{100 * sum(listed) / len(listed):.1f}% ({sum(listed)} of {len(listed)})"


def receipts(arguments: Namespace) -> None:
    with open(arguments.data / "receipts/fields.csv", encoding="utf-8") as file:
        fields = list(csv.DictReader(file))
    queries = {
        arguments.data / "receipts" / one["scan"]: f"{one['company'].split()[0]} {one['total']}" for one in fields
    }
    found = []
    found_or_twin = []
    with Collection(arguments.work / "receipts") as collection:
        collection.index(list(queries), preset="fast", with_features="ocr")
        for scan, query in queries.items():
            top_three = [Path(hit.path) for hit in collection.search(ocr=query, top=3)]
            found.append(scan in top_three)
            found_or_twin.append(any(queries[path] == query for path in top_three))
    row("Receipts in the top three, by shop and total", _share(found), "92%")
    row("The same, if another receipt with that shop and total counts", _share(found_or_twin))


def _passes_quick_test(image: Image.Image) -> bool:
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "JPEG", quality=90)
    source = from_bytes(buffer.getvalue())
    small, facts = decode(source, Ocr.side)
    return shared_reader().candidate(source, facts, square(small, Ocr.side)) is not None


def quick_test(arguments: Namespace) -> None:
    chance = random.Random(1)
    scans = _photos(arguments.data / "receipts")
    backgrounds = _photos(arguments.data / "voc2012")
    pictures = {
        "scanned receipts": map(Image.open, scans),
        "every second receipt, laid on a photo": (
            screens.photographed(chance, one, backgrounds) for one in scans[1::2]
        ),
        "drawn screenshots": (screens.screenshot(chance, backgrounds) for _ in range(100)),
    }
    for name, images in pictures.items():
        row(f"The quick test lets through: {name}", _share(map(_passes_quick_test, images)), "99%")
    holidays = map(Image.open, _photos(arguments.data / "holidays")[1::2])
    row("The quick test lets through: every second Holidays photo", _share(map(_passes_quick_test, holidays)))


def _index_afresh(collection: Path, *arguments: str | Path) -> float:
    shutil.rmtree(collection, ignore_errors=True)
    return ours(collection, "index", *arguments)


def ocr_cost(arguments: Namespace) -> None:
    index = partial(_index_afresh, arguments.work / "timed", arguments.data / "holidays")
    with_ocr, without = medians(partial(index, "--with", "ocr"), index, rounds=2)
    row("Indexing Holidays with OCR against without", ratio(with_ocr, without), "1.5x")


def metadata_cost(arguments: Namespace) -> None:
    """Holidays, with a camera's whole EXIF and a position of its own in every photo."""
    folder = arguments.work / "geotagged"
    folder.mkdir(exist_ok=True)
    exif = Image.open(arguments.data / "formats/gps/DSCN0010.jpg").getexif()
    chance = random.Random(0)
    for path in _photos(arguments.data / "holidays"):
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        gps[ExifTags.GPS.GPSLatitude] = (chance.randint(43, 48), chance.randint(0, 59), chance.randint(0, 59))
        Image.open(path).save(folder / path.name, quality=90, exif=exif)
    whole = _index_afresh(arguments.work / "timed", folder)
    sources = [read_source(str(path)) for path in _photos(folder)]
    reading = timed(lambda: [read_embedded(source) for source in sources])
    with closing(Store(arguments.work / "timed")) as store:
        with store.writing() as connection:
            forget_details(connection, stored.pictures_with(connection, Metadata()))
        naming = timed(lambda: refresh_metadata(store, Survey(), IndexReport()))
    # Tags are read on all cores, but are counted here as if on one.
    row("Indexing with dates and places against without", ratio(whole, whole - reading - naming), "1.03x")


def _made_up_features(picture: int, chance: random.Random) -> dict[str, bytes]:
    """The first 20 photos are from Arezzo, and name a bakery. Of the others, half have a position and a tenth text."""
    is_wanted = picture <= 20
    embedded = Embedded("1999-10-22T12:00:00", None, _AREZZO) if is_wanted else made_up_metadata(picture)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(50 if picture % 10 == 0 else 0)]
    if words or is_wanted:
        words += ["total", f"{chance.uniform(1, 99):.2f}", "bakery" if is_wanted else "shop"]
    return {
        Metadata().key: msgspec.msgpack.encode(embedded),
        Ocr().key: msgspec.msgpack.encode([Line(word, (0, 0, 1, 1)) for word in words]),
    }


def _build_made_up(folder: Path, count: int) -> None:
    """It has only the features that lists and written words need."""
    chance = random.Random(0)
    ids = range(1, count + 1)
    pictures = [{"id": one, "digest": chance.randbytes(16), "size": one, "width": 640, "height": 480} for one in ids]
    files = [FileRow(f"/home/anna/Pictures/Album {one // 200}/IMG_{one:06}.jpg", "0", one) for one in ids]
    with closing(Store(folder)) as store:
        with store.writing() as connection:
            write_settings(connection, Settings(PRESETS["fast"], optional=("ocr",), complete=frozenset([Ocr().key])))
            catalog.put_pictures(connection, pictures)
            stored.put_features(connection, {one: _made_up_features(one, chance) for one in ids})
            catalog.put_files(connection, files)
        refresh_metadata(store, Survey(), IndexReport())


def scale(arguments: Namespace) -> None:
    small, large = arguments.work / "made-up-1000", arguments.work / "made-up-100000"
    for folder, count in ((small, 1000), (large, 100_000)):
        if not folder.exists():
            _build_made_up(folder, count)
    commands = [
        "list --top 20",
        "list --until 1999",
        "list --name IMG_00001",
        "list --place arezzo",
        "list --place 43.46,11.88,5",
        "search --ocr bakery",
        "search --ocr total",
    ]
    for command in commands:
        slow, quick = medians(partial(ours, large, *command.split()), partial(ours, small, *command.split()), rounds=3)
        row(f"`{command}` in 100,000 photos against 1,000", ratio(slow, quick), "2x")
    everything, few = medians(partial(ours, large, "list"), partial(ours, small, "list"), rounds=1)
    row("`list` of every photo, which prints 100 times as much", ratio(everything, few))


def _voc_classes(folder: Path) -> dict[str, set[str]]:
    """The names of the photos that show each class."""
    classes: dict[str, set[str]] = {}
    for path in folder.rglob("Annotations/*.xml"):
        for name in ElementTree.parse(path).findall("object/name"):
            classes.setdefault(_VOC_WORDS.get(name.text or "", name.text or ""), set()).add(path.stem)
    return classes


def _report_concepts(collection: Collection, classes: dict[str, set[str]], names: list[str], evidence: str) -> None:
    precisions: dict[str, list[float]] = {"first": [], "second": []}
    right = []
    for concept, members in classes.items():
        hits = collection.search(concept=concept, top=len(names))
        for half, kept in (("first", set(names[::2])), ("second", set(names[1::2]))):
            is_member = np.array([Path(hit.path).stem in members for hit in hits if Path(hit.path).stem in kept])
            precisions[half].append(float(np.mean(np.cumsum(is_member)[is_member] / (np.flatnonzero(is_member) + 1))))
        right += [Path(hit.path).stem in members for hit in hits if not hit.weak and Path(hit.path).stem in names[1::2]]
    for half, values in precisions.items():
        row(f"Concepts by {evidence}: mAP over {len(classes)} classes, {half} half", 100 * float(np.mean(values)))
    row(f"Concepts by {evidence}: good matches that are right, second half", _share(right))


def words(arguments: Namespace) -> None:
    folder = arguments.data / "voc2012"
    classes = _voc_classes(folder)
    known = {concept: members for concept, members in classes.items() if classes_of(concept)}
    names = [path.stem for path in _photos(folder)]
    for evidence, with_text in (("attributes", False), ("text features", True)):
        with Collection(arguments.work / ("text-voc" if with_text else "balanced-voc")) as collection:
            collection.index(folder, with_text=with_text)
            _report_concepts(collection, known, names, evidence)
    chance = random.Random(2)
    queries = {
        "random letters": ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(5, 12))) for _ in range(40)],
        "things that are not there": _NOT_IN_VOC.split(", "),
        "the VOC classes, which are there": list(classes),
    }
    with Collection(arguments.work / "text-voc") as collection:
        for name, texts in queries.items():
            verdicts = (all(hit.weak for hit in collection.search(text=text)) for text in texts)
            row(f"Texts with no good match: {name}", _share(verdicts))


if __name__ == "__main__":
    sections = (receipts, quick_test, words, ocr_cost, metadata_cost, scale)
    main(__doc__, {section.__name__: section for section in sections}, "data")
