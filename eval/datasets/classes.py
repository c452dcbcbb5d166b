"""Flowers-102, Caltech-101 and -256, and MIT-67."""

import random
from collections import defaultdict
from pathlib import Path

from eval.datasets.layout import Labelled, Split, by_stem, find
from indexer.locations import canonical

_CALTECH_IMAGES = {"caltech101": 9144, "caltech256": 30_607}


def flowers(root: Path) -> Split:
    """Trains on the training and validation sets together."""
    from scipy.io import loadmat

    sets, labels = (loadmat(find(root, rf"{name}\.mat", f"{name}.mat")[0]) for name in ("setid", "imagelabels"))
    photos = by_stem(find(root, r"image_\d{5}\.jpg", "jpg/image_00001.jpg and so on"))

    def labelled(*names: str) -> Labelled:
        stems = {f"image_{number:05}": int(number) for name in names for number in sorted(sets[name][0])}
        return {photos[stem]: {f"{labels['labels'][0, at - 1]:03}": 1} for stem, at in stems.items() if stem in photos}

    train, test = labelled("trnid", "valid"), labelled("tstid")
    return Split(train, test, (len(train), len(test)) == (2040, 6149))


def caltech(name: str, root: Path, per_class: int, seed: int) -> Split:
    classes = defaultdict(list)
    for path in find(root, r"[^/]+\.(?:jpe?g|png)", "a folder of images for each class"):
        classes[path.parent.name].append(canonical(path))
    chance, train, test = random.Random(seed), {}, {}
    for label, paths in sorted(classes.items()):
        chance.shuffle(paths)
        train.update({path: {label: 1} for path in paths[:per_class]})
        test.update({path: {label: 1} for path in paths[per_class:]})
    return Split(train, test, len(train) + len(test) >= _CALTECH_IMAGES[name])


def mit67(root: Path) -> Split:
    photos = {f"{path.parent.name}/{path.name}": path for path in find(root, r"[^/]+\.jpg", "Images/CLASS/NAME.jpg")}

    def labelled(name: str) -> Labelled:
        listed = map(str.strip, find(root, rf"{name}\.txt", f"{name}.txt")[0].read_text().splitlines())
        return {canonical(photos[line]): {line.split("/")[0]: 1} for line in listed if line in photos}

    train, test = labelled("TrainImages"), labelled("TestImages")
    return Split(train, test, (len(train), len(test)) == (5360, 1340))
