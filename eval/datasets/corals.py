"""Moorea Labeled Corals: a patch around each annotated point."""

import os
import random
from pathlib import Path

from PIL import Image
from xxhash import xxh3_64_hexdigest

from eval.datasets.layout import Labelled, Split, find
from indexer.errors import LookalikeError
from indexer.locations import cache_folder, canonical
from indexer.progress import progress_bar

LABELS = {
    label.lower(): label for label in ("CCA", "Turf", "Macro", "Sand", "Acrop", "Pavon", "Monti", "Pocill", "Porit")
}
_POINTS_IN_2008 = 87_428 + 43_832


def read_points(path: Path) -> list[tuple[int, int, str]]:
    """Row, column and label, for the nine labels."""
    points = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        cells = [cell.strip() for cell in line.split(";")]
        if len(cells) >= 3 and (label := LABELS.get(cells[2].lower())):
            try:
                points.append((round(float(cells[0])), round(float(cells[1])), label))
            except ValueError:
                raise LookalikeError(f"{path}, line {number}: expected 'Row; Col; Label'") from None
    return points


def _patches(annotation: Path, side: int) -> Labelled:
    photo, points = annotation.with_suffix(""), read_points(annotation)
    key = xxh3_64_hexdigest(os.fsencode(f"{photo}:{photo.stat().st_mtime_ns}:{side}"))
    (folder := cache_folder() / "eval" / "patches" / key).mkdir(parents=True, exist_ok=True)
    patches = {}
    with Image.open(photo) as image:
        for row, column, label in points:
            if not (path := folder / f"{row}-{column}.jpg").exists():
                # Near an edge the patch slides inwards, so that no padding is classified.
                left, top = (max(0, min(at - side // 2, end - side)) for at, end in zip((column, row), image.size))
                patch = image.crop((left, top, min(left + side, image.width), min(top + side, image.height)))
                patch.convert("RGB").save(draft := folder / "draft", "JPEG", quality=95)
                draft.replace(path)
            patches[canonical(path)] = {label: 1}
    return patches


def mlc(root: Path, side: int, seed: int) -> Split:
    """The year 2008, split two to one by photo, since patches of one photo overlap."""
    annotations = find(root, r"[^/]+\.jpg\.txt", "NAME.jpg.txt beside each image")
    annotations = [path for path in annotations if path.parent.name == "2008"] or annotations
    annotations = [path for path in annotations if path.with_suffix("").exists()]
    random.Random(seed).shuffle(annotations)
    train: Labelled = {}
    test: Labelled = {}
    with progress_bar("Cutting patches", len(annotations)) as advance:
        for number, annotation in enumerate(annotations):
            (test if number % 3 == 2 else train).update(_patches(annotation, side))
            advance(1)
    return Split(train, test, len(train) + len(test) >= 0.99 * _POINTS_IN_2008)
