"""PASCAL VOC 2007 and 2012."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from eval.datasets.layout import Labelled, Split, by_stem, find
from indexer.arrays import Array
from indexer.errors import LookalikeError

_SIZES = {"voc2007": (5011, 4952), "voc2012": (5717, 5823)}


def _of_year(paths: list[Path], name: str) -> list[Path]:
    """One VOCdevkit often holds both years."""
    return [path for path in paths if name.upper() in path.parts] or paths


def _photos(root: Path, name: str) -> dict[str, str]:
    return by_stem(_of_year(find(root, r"JPEGImages/[^/]+\.jpg", "JPEGImages/"), name))


def read_lists(root: Path, name: str, split: str) -> dict[str, dict[str, int]]:
    """By image id. A class that is absent (-1) is not listed."""
    signs: dict[str, dict[str, int]] = {}
    for path in _of_year(find(root, rf"ImageSets/Main/[^/]+_{split}\.txt", f"ImageSets/Main/CLASS_{split}.txt"), name):
        for image, sign in map(str.split, filter(str.strip, path.read_text().splitlines())):
            classes = signs.setdefault(image, {})
            if int(sign) >= 0:
                classes[path.stem.removesuffix(f"_{split}")] = int(sign)
    return signs


def _labelled(root: Path, name: str, split: str) -> Labelled:
    photos = _photos(root, name)
    return {photos[image]: signs for image, signs in read_lists(root, name, split).items() if image in photos}


def voc(name: str, root: Path, joint: Path | None = None, server: bool = False) -> Split:
    """2012's test labels are withheld, so it is scored on val; for the `server`, it trains on trainval instead."""
    if name == "voc2007":
        train, test, withheld = _labelled(root, name, "trainval"), _labelled(root, name, "test"), []
    elif server:
        train, test, withheld = _labelled(root, name, "trainval"), {}, list(_labelled(root, name, "test"))
    else:
        train, test, withheld = _labelled(root, name, "train"), _labelled(root, name, "val"), []
    complete = (len(train), len(withheld)) == (11_540, 10_991) if withheld else (len(train), len(test)) == _SIZES[name]
    if joint:
        train |= _labelled(joint, "voc2012" if name == "voc2007" else "voc2007", "trainval")
    return Split(train, test, complete, multi_label=True, withheld=withheld)


def object_boxes(root: Path) -> dict[str, Array]:
    """For each annotated image, its objects that are not difficult, as fractions."""
    photos, found = _photos(root, "voc2007"), {}
    for path in find(root, r"Annotations/[^/]+\.xml", "Annotations/"):
        try:
            tree = ElementTree.parse(path)
            size = [float(tree.findtext(f"size/{side}", "")) for side in ("width", "height")]
            boxes = [
                [float(one.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
                for one in tree.findall("object")
                if one.findtext("difficult", "0").strip() != "1"
            ]
        except (ElementTree.ParseError, ValueError) as error:
            raise LookalikeError(f"{path} is not a VOC annotation: {error}") from error
        if boxes and path.stem in photos:
            # VOC counts pixels from 1, and includes the last.
            found[photos[path.stem]] = (np.array(boxes) - (1, 1, 0, 0)) / (size * 2)
    return found
