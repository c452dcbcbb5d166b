"""Labels by path or id, from class folders, a table or a mapping."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.locations import StrPath, canonical
from retrieval.classify.class_folders import read_class_folders
from retrieval.classify.names import distinct_classes, name_key

MAX_LABELLED_PHOTOS = 1_000_000
# Training holds about 20 bytes for each pair of a photo and a class.
MAX_PAIRS = 300_000_000

# For each label of one picture: 1 if it applies, 0 if the picture counts neither for nor against it.
Signs = dict[str, int]
# A label, several, or a sign for each.
GivenLabels = str | int | Sequence[str] | Mapping[str, int]
# The keys of a mapping are paths or picture ids.
LabelSource = StrPath | Mapping[Any, GivenLabels]


def read_labels(source: LabelSource, known_classes: Collection[str] = ()) -> dict[str | int, Signs]:
    """Signs by canonical path or id.

    Labels that differ only in letter case are one, spelled as in `known_classes` or else the commonest way.
    """
    given = source if isinstance(source, Mapping) else _read_path(canonical(source), known_classes)
    if len(given) > MAX_LABELLED_PHOTOS:
        raise LookalikeError(f"{len(given):,} labelled photos are more than the limit of {MAX_LABELLED_PHOTOS:,}")
    uses = Counter(name for names in given.values() for name in _as_signs(names))
    classes = distinct_classes([*known_classes, *(name for name, _ in uses.most_common())])
    if len(given) * len(classes) > MAX_PAIRS:
        raise LookalikeError(f"{len(given):,} photos times {len(classes)} classes is above the limit of {MAX_PAIRS:,}")
    class_by_key = {name_key(name): name for name in classes}
    spelling = {name: class_by_key[name_key(name)] for name in uses}
    labels: dict[str | int, Signs] = {}
    for photo, names in given.items():
        signs = {spelling[name]: sign for name, sign in _as_signs(names).items()}
        if isinstance(names, Mapping) and classes and not signs:
            signs = {classes[0]: -1}  # A counter-example to every class, in a form that can be stored.
        if signs:
            labels.setdefault(_path_or_id(photo), {}).update(signs)
    return labels


def _read_path(path: str, known_classes: Collection[str]) -> Mapping[str, list[str]]:
    if os.path.isdir(path):
        return read_class_folders(path, known_classes)
    if not os.path.isfile(path):
        raise LookalikeError(f"there is no folder or table {path}")
    from retrieval.classify.label_table import read_label_table  # Its libraries are slow to import.

    return read_label_table(Path(path))


def _as_signs(names: GivenLabels) -> Signs:
    if isinstance(names, Mapping):
        return {str(name): int(sign) for name, sign in names.items()}
    if isinstance(names, str | Integral):
        return {str(names): 1}
    if not isinstance(names, Iterable):
        raise LookalikeError(f"{names!r} is not a label: give a name, or a list of names")
    return {str(name): 1 for name in names}


def _path_or_id(photo: Any) -> str | int:
    if isinstance(photo, Integral):
        return int(photo)
    if not isinstance(photo, str | os.PathLike):
        raise LookalikeError(f"labels belong to paths or picture ids, not to a {type(photo).__name__}")
    path = canonical(photo)
    if not os.path.isfile(path):
        raise LookalikeError(f"the labelled file {path} does not exist")
    return path


def applying(signs: Mapping[str, int]) -> list[str]:
    return [name for name, sign in signs.items() if sign > 0]


def signs_of(labels: Sequence[Mapping[str, int]], classes: Sequence[str]) -> Array:
    """[pictures, classes]: 1 where a label applies, -1 where it does not, and 0 where it does not count."""
    columns = {name: column for column, name in enumerate(classes)}
    signs = np.full((len(labels), len(classes)), -1, np.int8)
    for row, of_picture in enumerate(labels):
        for name, sign in of_picture.items():
            if name in columns:
                signs[row, columns[name]] = sign
    return signs
