"""Caltech-101 and Caltech-256: a folder for each class."""

import random
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mode

from eval.datasets.dataset import ClassificationDataset, Labelled, Published, Split
from eval.datasets.files import IMAGE, find
from eval.metrics import accuracy, mean_class_accuracy
from indexer.locations import canonical


def _images_by_class(root: Path) -> dict[str, list[str]]:
    """Only at the depth where most images lie: Caltech-256 has a stray folder inside a class."""
    paths = find(root, f"[^/]+{IMAGE}", "a folder of images for each class")
    depth = mode(len(path.parts) for path in paths)
    classes = defaultdict(list)
    for path in paths:
        if len(path.parts) == depth:
            classes[path.parent.name].append(canonical(path))
    return classes


def read(root: Path, per_class: int = 30, seed: int = 0, *, all_images: int) -> Split:
    chance = random.Random(seed)
    train: Labelled = {}
    test: Labelled = {}
    for label, paths in sorted(_images_by_class(root).items()):
        chance.shuffle(paths)
        train.update({path: {label: 1} for path in paths[:per_class]})
        test.update({path: {label: 1} for path in paths[per_class:]})
    return Split(train, test, complete=len(train) + len(test) >= all_images)


read_101 = partial(read, all_images=9144)
read_256 = partial(read, all_images=30_607)
_METRICS = {"accuracy": accuracy, "mean class accuracy": mean_class_accuracy}
_OPTIONS = {"per_class": 30, "seed": 0}
_THIRTY = {"per_class": 30}
_SIXTY = {"per_class": 60}

CALTECH_101 = ClassificationDataset(
    read_101,
    _METRICS,
    options=_OPTIONS,
    published=(
        Published("shallow CNN on res3d", 77.2, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res4f", 89.4, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res5c", 91.8, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res5c", 92.6, "resnet152", protocol=_THIRTY),
        Published("PCA-SVM on res5c", 94.7, "resnet152", protocol=_THIRTY),
    ),
)
CALTECH_256 = ClassificationDataset(
    read_256,
    _METRICS,
    options=_OPTIONS,
    published=(
        Published("shallow CNN on res3d", 46.0, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res4f", 45.2, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res5c", 75.4, "resnet50", protocol=_THIRTY),
        Published("shallow CNN on res5c", 78.0, "resnet152", protocol=_THIRTY),
        Published("PCA-SVM on res5c", 79.5, "resnet152", protocol=_THIRTY),
        Published("shallow CNN on res3d", 44.1, "resnet50", protocol=_SIXTY),
        Published("shallow CNN on res4f", 53.4, "resnet50", protocol=_SIXTY),
        Published("shallow CNN on res5c", 79.3, "resnet50", protocol=_SIXTY),
        Published("shallow CNN on res5c", 81.9, "resnet152", protocol=_SIXTY),
        Published("PCA-SVM on res5c", 82.1, "resnet152", protocol=_SIXTY),
    ),
)
