"""One year of PASCAL VOC on disk: its photos, lists and annotations."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from eval.datasets.dataset import Labelled, Objects
from eval.datasets.files import IMAGE, by_stem, find_any
from indexer.arrays import Array
from indexer.errors import LookalikeError

# A VOCdevkit often holds both years. They differ in their folder's name, and in the form of their image ids.
_YEAR_FOLDER = re.compile(r"VOC(20\d\d)", re.IGNORECASE)
_ID_FORMS = {2007: re.compile(r"\d{6}"), 2012: re.compile(r"20\d\d_\d{6}")}


class VocObject(NamedTuple):
    label: str
    # As fractions of the picture.
    box: Array
    difficult: bool


def _numbers(element: ElementTree.Element, *paths: str) -> Array:
    return np.array([float(element.findtext(path, "")) for path in paths])


def read_annotation(path: Path) -> list[VocObject]:
    try:
        annotation = ElementTree.parse(path).getroot()
        size = _numbers(annotation, "size/width", "size/height")
        objects = []
        for element in annotation.findall("object"):
            corners = _numbers(element, "bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax")
            # VOC counts pixels from 1, and includes the last.
            box = (corners - (1, 1, 0, 0)) / np.tile(size, 2)
            difficult = element.findtext("difficult", "0").strip() == "1"
            objects.append(VocObject(element.findtext("name", "").strip(), box, difficult))
    except (ElementTree.ParseError, ValueError) as error:
        raise LookalikeError(f"{path} is not a VOC annotation: {error}") from error
    return objects


def _lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


class VocYear:
    def __init__(self, root: Path, year: int) -> None:
        self.root = root
        self.year = year

    def _is_of_year(self, path: Path) -> bool:
        """By the folder that holds JPEGImages, Annotations and ImageSets, unless that is not named for a year."""
        home = path.parents[2 if path.suffix == ".txt" else 1]
        named = _YEAR_FOLDER.fullmatch(home.name)
        if named:
            return int(named[1]) == self.year
        return not any(form.fullmatch(path.stem) for year, form in _ID_FORMS.items() if year != self.year)

    def _files(self, pattern: str) -> list[Path]:
        return list(filter(self._is_of_year, find_any(self.root, pattern)))

    @cached_property
    def photos(self) -> dict[str, str]:
        """By image id."""
        return by_stem(self._files(f"JPEGImages/[^/]+{IMAGE}"))

    @cached_property
    def _annotations(self) -> dict[str, Path]:
        return {path.stem: path for path in self._files(r"Annotations/[^/]+\.xml")}

    @cached_property
    def _lists(self) -> dict[str, Path]:
        return {path.stem: path for path in self._files(r"ImageSets/Main/[^/]+\.txt")}

    @property
    def has_lists(self) -> bool:
        return bool(self._lists)

    def listed_signs(self, split: str) -> dict[str, dict[str, int]]:
        """By image id, from the files CLASS_SPLIT.txt. A class that is absent (-1) is not listed."""
        signs: dict[str, dict[str, int]] = {}
        for name, path in self._lists.items():
            label, _, of_split = name.rpartition("_")
            if label and of_split == split:
                for line in _lines(path):
                    if len(line) != 2 or line[1] not in ("1", "0", "-1"):
                        raise LookalikeError(f"{path} should hold an image id and 1, 0 or -1 on each line")
                    of_image = signs.setdefault(line[0], {})
                    if line[1] != "-1":
                        of_image[label] = int(line[1])
        return signs

    def annotated_signs(self, image: str) -> dict[str, int]:
        """As in the class lists, a class with only difficult objects counts neither way."""
        signs: dict[str, int] = {}
        for one in read_annotation(self._annotations[image]):
            signs[one.label] = max(signs.get(one.label, 0), 0 if one.difficult else 1)
        return signs

    def annotated_images(self) -> list[str]:
        return [image for image in self._annotations if image in self.photos]

    def split_images(self, split: str) -> list[str]:
        """The ids in SPLIT.txt, or else in the class lists."""
        if split in self._lists:
            return [line[0] for line in _lines(self._lists[split])]
        return list(self.listed_signs(split))

    def labelled(self, split: str) -> Labelled:
        """From the class lists, or else from the annotations of the split's images."""
        signs = self.listed_signs(split)
        if not signs:
            images = [image for image in self.split_images(split) if image in self._annotations]
            signs = {image: self.annotated_signs(image) for image in images}
        if not signs and split == "trainval":
            return self.labelled("train") | self.labelled("val")
        return {self.photos[image]: of_image for image, of_image in signs.items() if image in self.photos}

    def objects(self, images: list[str], with_difficult: bool) -> Objects:
        found: Objects = {}
        for image in images:
            boxes = defaultdict(list)
            for one in read_annotation(self._annotations[image]) if image in self._annotations else []:
                if with_difficult or not one.difficult:
                    boxes[one.label].append(one.box)
            if boxes:
                found[self.photos[image]] = {label: np.array(of_class) for label, of_class in boxes.items()}
        return found
