"""How well and how fast `duplicates` works.

    python -m benchmarks.duplicates --data DATA --work SCRATCH

The thresholds were chosen on the `tuning` half of each set of photos.
"""

import random
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import lookalikes
from benchmarks.composites import load
from benchmarks.table import main, row
from benchmarks.timing import ours, ratio
from retrieval import Collection

_COLOUR_SETS = ("holidays", "ukbench", "voc2012")
_OTHER_SETS = ("streets", "night", "products", "receipts")
_DOCUMENT_PAIRS = 120
_CAPTION_PAIRS = 60
_VARIATIONS_OF_A_KIND = 60
_COPIES_OF_A_KIND = 100


def _half_of(data: Path, sets: Iterable[str], half: int) -> list[Path]:
    return [path for name in sets for path in sorted((data / name).rglob("*.jpg"))[half::2]]


def _has_colour(path: Path) -> bool:
    return bool(np.ptp(np.asarray(load(path).reduce(8)), axis=2).mean() > 4)


def _write_lookalikes(folder: Path, photos: list[Path], chance: random.Random) -> None:
    for number in range(_DOCUMENT_PAIRS):
        draw = (lookalikes.invoice, lookalikes.screenshot)[number % 2]
        seed = chance.getrandbits(32)
        suffix = chance.choice(("jpg", "png"))
        quality = chance.randint(70, 95)
        for digits in lookalikes.numbers_one_digit_apart(chance):
            draw(seed, digits).save(folder / f"document {number} {digits}.{suffix}", quality=quality, compress_level=1)
    for number, path in enumerate(chance.sample(photos, _CAPTION_PAIRS)):
        for digits in lookalikes.numbers_one_digit_apart(chance):
            lookalikes.stamped(load(path), digits).save(folder / f"caption {number} {digits}.jpg", quality=85)
    for kind, vary in lookalikes.VARIATIONS.items():
        for number, path in enumerate(chance.sample(photos, _VARIATIONS_OF_A_KIND)):
            vary(load(path), chance).save(folder / f"{kind} {number}.jpg", quality=90)


def _write_copies(folder: Path, originals: list[Path], chance: random.Random) -> None:
    """Each is named after its kind and its original's position."""
    for kind, copy in lookalikes.COPIES.items():
        for position in chance.sample(range(len(originals)), _COPIES_OF_A_KIND):
            (folder / f"{kind} {position}.jpg").write_bytes(copy(load(originals[position]), chance))


def _count_pictures(paths: Iterable[str]) -> int:
    """The set of receipts holds some scans twice."""
    return len({load(path).tobytes() for path in paths})


def _accuracy(arguments: Namespace, half: int, title: str) -> None:
    work = arguments.work / title
    made = work / "lookalikes"
    copies = work / "copies"
    photos = _half_of(arguments.data, _COLOUR_SETS + _OTHER_SETS, half)
    if not work.exists():
        made.mkdir(parents=True)
        copies.mkdir()
        chance = random.Random(title)
        _write_lookalikes(made, list(filter(_has_colour, _half_of(arguments.data, _COLOUR_SETS, half))), chance)
        _write_copies(copies, photos + sorted(made.iterdir()), chance)
    originals = photos + sorted(made.iterdir())
    original_of = {str(path): str(originals[int(path.stem.split()[1])]) for path in copies.iterdir()}
    with Collection(work / "collection") as collection:
        collection.index(photos, made, copies, preset="fast")
        groups = collection.duplicates()
    keeper_of = {path: group.paths[0] for group in groups for path in group.paths}
    extras = {path for group in groups for path in group.extras}
    found = Counter(
        Path(copy).stem.split()[0]
        for copy, original in original_of.items()
        if copy in keeper_of and keeper_of[copy] == keeper_of.get(original)
    )
    false_groups = [group for group in groups if _count_pictures(original_of.get(one, one) for one in group.paths) > 1]
    lost = [group for group in groups if group.paths[0] in original_of and set(group.extras) - original_of.keys()]
    for kind in lookalikes.COPIES:
        row(f"{title}: {kind} copies found, %", 100 * found[kind] / _COPIES_OF_A_KIND, "98")
    row(f"{title}: false groups among {len(originals)} different pictures", str(len(false_groups)), "0")
    row(f"{title}: copies that are extras, %", 100 * len(extras & original_of.keys()) / len(original_of))
    row(f"{title}: originals that are extras of their copies", str(len(lost)))


def tuning(arguments: Namespace) -> None:
    _accuracy(arguments, 0, "tuning")


def held_out(arguments: Namespace) -> None:
    _accuracy(arguments, 1, "held-out")


def scenes(arguments: Namespace) -> None:
    """Pairs of photos in one group, against the scenes of Holidays and the objects of UKB. Halves are by scene."""
    scene_of = {str(path): ("Holidays", int(path.stem) // 100) for path in (arguments.data / "holidays").glob("*.jpg")}
    scene_of |= {str(path): ("UKB", int(path.stem[-5:]) // 4) for path in (arguments.data / "ukbench").glob("*.jpg")}
    others = [arguments.data / "voc2012", arguments.data / "receipts"]
    with Collection(arguments.work / "scenes") as collection:
        collection.index(arguments.data / "holidays", arguments.data / "ukbench", others)
        groups = collection.duplicates(scenes=True)
    found = {pair for group in groups for pair in combinations(sorted(group.paths), 2)}
    for half, title in enumerate(("tuning", "held-out")):
        own = sorted(path for path, (_, scene) in scene_of.items() if scene % 2 == half)
        true = {(first, second) for first, second in combinations(own, 2) if scene_of[first] == scene_of[second]}
        listed = {pair for pair in found if pair[0] in own}
        row(f"{title}: `--scenes` pairs that are right, %", 100 * len(listed & true) / len(listed))
        row(f"{title}: `--scenes` pairs found, %", 100 * len(listed & true) / len(true))
    for folder in others:
        grouped = [path for group in groups for path in group.paths if Path(path).is_relative_to(folder)]
        row(f"Photos of {folder.name} in any scene", str(len(grouped)))


def _growth(arguments: Namespace, title: str, files: list[Path], *options: str) -> None:
    """The whole command on all the files against a tenth of them, with nothing remembered."""
    times = []
    for chosen in (files, files[: len(files) // 10]):
        collection = arguments.work / "growth"
        shutil.rmtree(collection, ignore_errors=True)
        with Collection(collection) as opened:
            opened.index(chosen, preset="fast")
        times.append(ours(collection, "duplicates", *options))
    row(f"{title}: {len(files)} against {len(files) // 10}", ratio(*times), "12x")


def crowds(arguments: Namespace) -> None:
    folder = arguments.work / "crowds"
    folder.mkdir(exist_ok=True)
    photo = next((arguments.data / "holidays").glob("*.jpg"))
    _growth(arguments, "Exact copies", [Path(shutil.copy(photo, folder / f"{number}.jpg")) for number in range(5000)])
    invoices = [folder / f"invoice {number}.jpg" for number in range(500)]
    for number, path in enumerate(invoices):
        lookalikes.invoice(number, f"{number:06}").save(path)
    _growth(arguments, "Invoices from one template", invoices)


def scene_growth(arguments: Namespace) -> None:
    """Flowers, of which many look alike: the most pairs to verify."""
    flowers = sorted((arguments.data / "flowers102" / "jpg").iterdir())
    _growth(arguments, "`--scenes`", flowers[:2000], "--scenes")


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (tuning, held_out, scenes, crowds, scene_growth)}, "data")
