"""How well and how fast `audit` and `clusters` work, on the default preset.

    python -m benchmarks.audit --data DATA --work SCRATCH

The settings were chosen on the flowers of even class numbers, and on the `tuning` half of the other photos.
"""

import random
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageEnhance
from scipy.io import loadmat
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.table import main, row
from benchmarks.timing import ours, ratio
from retrieval import Collection
from retrieval.audit.results import Finding

_SEEDS = range(5)
_LEAKS_OF_A_KIND = 50


def _flowers(data: Path) -> dict[str, int]:
    """The class of each of the 2,040 training and validation photos."""
    folder = data / "flowers102"
    classes = loadmat(folder / "imagelabels.mat")["labels"][0]
    splits = loadmat(folder / "setid.mat")
    numbers = sorted([*splits["trnid"][0], *splits["valid"][0]])
    return {str(folder / "jpg" / f"image_{number:05}.jpg"): int(classes[number - 1]) for number in numbers}


def _flower_parts(data: Path) -> Iterator[tuple[str, dict[str, int]]]:
    flowers = _flowers(data)
    yield "tuning", {path: label for path, label in flowers.items() if label % 2 == 0}
    yield "held-out", {path: label for path, label in flowers.items() if label % 2 == 1}
    yield "all", flowers


def _paths_with(problem: str, findings: Sequence[Finding]) -> list[str]:
    return [finding.path for finding in findings if finding.problem == problem]


def _spread(values: Sequence[int]) -> str:
    return f"{sum(values) / len(values):.1f} ({min(values)} to {max(values)})"


def planted(arguments: Namespace) -> None:
    """One wrong label in 51, and one stray in 102."""
    holidays = sorted(map(str, (arguments.data / "holidays").glob("*.jpg")))
    strays_by_part = {"tuning": holidays[0::2], "held-out": holidays[1::2], "all": holidays}
    with Collection(arguments.work / "flowers") as collection:
        collection.index(arguments.data / "flowers102" / "jpg", arguments.data / "holidays")
        for part, flowers in _flower_parts(arguments.data):
            labels_found = []
            strays_found = []
            for seed in _SEEDS:
                chance = random.Random(seed)
                wrong = chance.sample(sorted(flowers), len(flowers) // 51)
                labels = {path: str(label) for path, label in flowers.items()}
                for path in wrong:
                    labels[path] = str(chance.choice(sorted(set(flowers.values()) - {flowers[path]})))
                suspects = _paths_with("label", collection.audit(labels=labels))
                labels_found.append(len(set(suspects[: len(wrong)]) & set(wrong)))
                strays = chance.sample(strays_by_part[part], len(flowers) // 102)
                outliers = _paths_with("outlier", collection.audit(list(flowers), strays))
                strays_found.append(len(set(outliers[: len(strays)]) & set(strays)))
            row(f"{part}: of {len(wrong)} wrong labels, in the first {len(wrong)}", _spread(labels_found), "95%")
            row(f"{part}: of {len(strays)} strays, in the first {len(strays)}", _spread(strays_found), "95%")
            row(
                f"{part}: outliers listed with none planted",
                str(len(_paths_with("outlier", collection.audit(flowers)))),
            )


def clusters(arguments: Namespace) -> None:
    with Collection(arguments.work / "flowers") as collection:
        collection.index(arguments.data / "flowers102" / "jpg")
        for part, flowers in _flower_parts(arguments.data):
            for count in (len(set(flowers.values())), None):
                found = collection.clusters(flowers, count=count)
                numbers = {path: number for number, cluster in enumerate(found) for path in cluster.paths}
                score = normalized_mutual_info_score(list(flowers.values()), [numbers[path] for path in flowers])
                how = "as asked" if count else "by itself"
                row(f"{part}: normalised mutual information, {len(found)} clusters {how}", f"{score:.3f}", "0.98")


def _cropped(image: Image.Image, chance: random.Random) -> Image.Image:
    width = image.width * chance.uniform(0.7, 0.9)
    height = image.height * chance.uniform(0.7, 0.9)
    left = chance.uniform(0, image.width - width)
    top = chance.uniform(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


_EDITS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "cropped": _cropped,
    "brightened": lambda image, chance: ImageEnhance.Brightness(image).enhance(chance.uniform(1.15, 1.5)),
    "squashed": lambda image, chance: image.resize((round(image.width * chance.uniform(0.5, 0.8)), image.height)),
}


def _write_leaks(folder: Path, train: Sequence[Path], chance: random.Random) -> None:
    folder.mkdir()
    sources = iter(chance.sample(train, (len(_EDITS) + 1) * _LEAKS_OF_A_KIND))
    for number in range(_LEAKS_OF_A_KIND):
        shutil.copy(next(sources), folder / f"exact {number}.jpg")
        for kind, edit in _EDITS.items():
            with Image.open(next(sources)) as image:
                edit(image.convert("RGB"), chance).save(folder / f"{kind} {number}.jpg", quality=85)


def leaks(arguments: Namespace) -> None:
    """The test set holds other shots of the training set's scenes and flowers, which are no leaks."""
    holidays = sorted((arguments.data / "holidays").glob("*.jpg"))
    flowers = _flowers(arguments.data)
    with Collection(arguments.work / "flowers") as collection:
        collection.index(arguments.data / "flowers102" / "jpg", arguments.data / "holidays")
        for half, part in enumerate(("tuning", "held-out")):
            photos = [path for path in holidays if int(path.stem) // 100 % 2 == half]
            photos += [Path(path) for path, label in flowers.items() if label % 2 == half]
            train = photos[0::2]
            folder = arguments.work / f"leaks {part}"
            if not folder.exists():
                _write_leaks(folder, train, random.Random(part))
            listed = list(map(Path, _paths_with("leak", collection.audit(photos[1::2], folder, against=train))))
            found = Counter(path.stem.split()[0] for path in listed if path.parent == folder)
            for kind in ("exact", *_EDITS):
                row(f"{part}: {kind} leaks found, %", 100 * found[kind] / _LEAKS_OF_A_KIND, "98")
            # Flowers-102 holds some crops of its own photos, so those that are listed have to be looked at.
            for name in ("holidays", "flowers102"):
                count = sum(path.is_relative_to(arguments.data / name) for path in listed)
                row(f"{part}: leaks listed from {name}, not planted", f"{count} of {len(listed)}", "1% false")


def speed(arguments: Namespace) -> None:
    """On ten photos of each class of Caltech-101, with their labels."""
    folder = arguments.work / "labelled"
    for source in (arguments.data / "caltech101").iterdir():
        (folder / source.name).mkdir(parents=True, exist_ok=True)
        for path in sorted(source.iterdir())[:10]:
            shutil.copy(path, folder / source.name)
    collection = arguments.work / "timed"
    times = []
    for command in (["audit", folder, "--labels", folder], ["index", folder]):
        shutil.rmtree(collection, ignore_errors=True)
        times.append(ours(collection, *command))
    row("`audit` of a new folder against `index`", ratio(*times), "1.3x")


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (planted, clusters, leaks, speed)}, "data")
