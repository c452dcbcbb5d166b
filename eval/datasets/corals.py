"""Moorea Labeled Corals: a patch around each annotated point."""

import os
import random
import re
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from eval.datasets.dataset import ClassificationDataset, Labelled, Published, Split
from eval.datasets.files import IMAGE, find
from eval.metrics import accuracy
from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.locations import cache_folder, canonical
from indexer.progress import progress_bar

_CLASSES = ("CCA", "Turf", "Macro", "Sand", "Acrop", "Pavon", "Monti", "Pocill", "Porit")
# By the letters of a label. Three kinds of Porites have labels of their own.
_LABELS = {label.lower(): label for label in _CLASSES} | dict.fromkeys(("pirr", "prus", "pmass"), "Porit")
_POINTS_IN_2008 = 87_428 + 43_832


class Point(NamedTuple):
    row: int
    column: int
    label: str


def read_points(path: Path) -> list[Point]:
    """Those of the nine classes."""
    points = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        cells = line.split(";")
        label = _LABELS.get(re.sub("[^a-z]", "", cells[2].lower())) if len(cells) >= 3 else None
        if label:
            try:
                points.append(Point(round(float(cells[0])), round(float(cells[1])), label))
            except ValueError:
                raise LookalikeError(f"{path}, line {number}: expected 'Row; Col; Label'") from None
    return points


def _patch_around(point: Point, image: Image.Image, side: int) -> Image.Image:
    """Near an edge the patch slides inwards, so that no padding is classified."""
    left = max(0, min(point.column - side // 2, image.width - side))
    top = max(0, min(point.row - side // 2, image.height - side))
    return image.crop((left, top, min(left + side, image.width), min(top + side, image.height)))


def _patches(annotation: Path, side: int) -> Labelled:
    photo = annotation.with_suffix("")
    key = short_digest(os.fsencode(photo), photo.stat().st_mtime_ns, side)
    folder = cache_folder() / "eval" / "patches" / f"{photo.stem}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    patches = {}
    with Image.open(photo) as image:
        for point in read_points(annotation):
            path = folder / f"{point.row}-{point.column}.jpg"
            if not path.exists():
                draft = folder / "draft"
                _patch_around(point, image, side).convert("RGB").save(draft, "JPEG", quality=95)
                draft.replace(path)
            patches[canonical(path)] = {point.label: 1}
    return patches


def read(root: Path, patch: int = 224, seed: int = 0) -> Split:
    """The year 2008, split two to one by photo, since patches of one photo overlap."""
    annotations = find(root, rf"[^/]+{IMAGE}\.txt", "NAME.jpg.txt beside each image")
    annotations = [path for path in annotations if path.parent.name == "2008"] or annotations
    annotations = [path for path in annotations if path.with_suffix("").exists()]
    random.Random(seed).shuffle(annotations)
    train: Labelled = {}
    test: Labelled = {}
    with progress_bar("Cutting patches", len(annotations)) as advance:
        for number, annotation in enumerate(annotations):
            side = test if number % 3 == 2 else train
            side.update(_patches(annotation, patch))
            advance(1)
    return Split(train, test, complete=len(train) + len(test) >= 0.99 * _POINTS_IN_2008)


MLC = ClassificationDataset(
    read,
    {"accuracy": accuracy},
    options={"patch": 224, "seed": 0},
    published=(
        Published("shallow CNN on res3d", 77.0, "resnet50"),
        Published("shallow CNN on res4f", 78.8, "resnet50"),
        Published("shallow CNN on res5c", 76.8, "resnet50"),
        Published("shallow CNN on res4f", 80.0, "resnet152"),
        Published("PCA-SVM on res4f", 80.8, "resnet152"),
    ),
)
