"""Training at scale, the solvers against scikit-learn, and the quality of probabilities, suspects and class names.

python -m benchmarks.training --data DATA --work SCRATCH [SECTION...]

DATA holds holidays/, flowers102/ and caltech101/. The large collections are synthetic, and stay in SCRATCH.
"""

import json
import os
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks.table import main, row
from benchmarks.timing import LOOKALIKE, ratio
from eval.datasets.flowers import read as read_flowers
from indexer.arrays import Array, batched
from indexer.crawl import stamp_of
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks
from indexer.features.descriptor import Descriptor
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.catalog import FileRow
from indexer.store.settings import Settings, write_settings
from indexer.store.store import Store
from retrieval import Collection, TrainingOptions
from retrieval.classify.labels import applying, signs_of
from retrieval.classify.methods.coordinate_descent import descend
from retrieval.classify.methods.svm import fit_by_newton
from retrieval.classify.suspects import suspect_labels
from retrieval.classify.whitening import fit_whitening

_CLASSES = 100
_TEST_PICTURES = 4000
_BALANCED_WIDTHS = (512, 1024, 2048, 384, 384)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def _cost_of(work: Callable[[], object]) -> Cost:
    start = Cost(time.perf_counter(), time.process_time())
    work()
    return Cost(time.perf_counter() - start.seconds, time.process_time() - start.cpu_seconds)


def _compared(slower: Cost, faster: Cost) -> str:
    return f"{ratio(slower.seconds, faster.seconds)}; by CPU time {ratio(slower.cpu_seconds, faster.cpu_seconds)}"


def _synthetic_descriptors(real: list[Array], classes: Array, chance: np.random.Generator) -> Array:
    """A class is a real photo. A member is blended with another class, so that classes overlap, and then disturbed."""
    share = chance.beta(3, 1, (len(classes), 1))
    other_classes = chance.integers(_CLASSES, size=len(classes))
    towards, away = chance.integers(len(real[0]), size=(2, len(classes)))
    blocks = []
    for block in real:
        centres = block[:: len(block) // _CLASSES]
        blend = share * centres[classes] + (1 - share) * centres[other_classes]
        noise = chance.standard_normal(blend.shape, np.float32) * block.std(axis=0)
        moved = blend + 0.3 * (block[towards] - block[away]) + 0.5 * noise
        blocks.append(moved.clip(0) if block.min() >= 0 else moved)
    return pack_blocks(blocks)


def _placeholder(folder: Path, picture: int) -> FileRow:
    """An empty file that the catalog takes for unchanged, so that it is never opened."""
    path = folder / f"{picture % _CLASSES:02}" / f"{picture}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return FileRow(str(path), stamp_of(path.stat()), picture)


def _synthetic(arguments: Namespace, count: int) -> Path:
    """Holds collection/, with `count` pictures in the class folders of train/, and further ones in test/."""
    folder: Path = arguments.work / f"labelled-{count}"
    if (folder / "done").exists():
        return folder
    with Collection(arguments.work / "holidays") as holidays:
        holidays.index(arguments.data / "holidays")
    with closing(Store(holidays.path)) as source, source.reading() as connection:
        features = source.features()
        _, (blobs,) = next(stored.scan(connection, [features[Descriptor]], 10**6))
    real = unpack_blocks(as_rows(blobs), _BALANCED_WIDTHS)
    chance = np.random.default_rng(0)
    with closing(Store(folder / "collection")) as store, store.writing() as connection:
        write_settings(connection, Settings(features.recipe, complete=frozenset(one.key for one in features)))
        for ids in batched(range(1, count + _TEST_PICTURES + 1), 2000):
            descriptors = _synthetic_descriptors(real, np.array(ids) % _CLASSES, chance)
            pictures = [{"id": one, "digest": chance.bytes(16), "size": 0, "width": 640, "height": 480} for one in ids]
            catalog.put_pictures(connection, pictures)
            key = features[Descriptor].key
            stored.put_features(connection, {one: {key: blob.tobytes()} for one, blob in zip(ids, descriptors)})
            files = [_placeholder(folder / ("train" if one <= count else "test"), one) for one in ids]
            catalog.put_files(connection, files)
    with Collection(folder / "collection") as collection:
        collection.index(folder / "train")
    (folder / "done").touch()
    return folder


def _train_command(folder: Path) -> tuple[Cost, float]:
    """With its peak memory in MB."""
    command = [
        str(LOOKALIKE),
        "train",
        "cli",
        f"--labels={folder}/train",
        f"--collection={folder}/collection",
        "--json",
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1000


def scale(arguments: Namespace) -> None:
    """The whole command, with its validation."""
    small, _ = _train_command(_synthetic(arguments, 10_000))
    large, megabytes = _train_command(_synthetic(arguments, 100_000))
    row("`train` with 100,000 labels against 10,000", _compared(large, small), "12x at most")
    row("Its peak memory, MB", megabytes, "2,000")


def _vectors(folder: Path) -> tuple[Array, Array]:
    """Of all pictures, the test pictures last, and the class of each."""
    with closing(Store(folder / "collection")) as store, store.reading() as connection:
        space = store.features().richest_space
        vectors = np.empty((catalog.count_pictures(connection), sum(_BALANCED_WIDTHS)), np.float32)
        for ids, blobs in stored.scan(connection, space.features, space.block):
            vectors[ids - 1] = space.vectors(*blobs)
    return vectors, np.arange(1, len(vectors) + 1) % _CLASSES


def _against_logistic_regression(arguments: Namespace, count: int) -> None:
    """Neither validates. Ours also reads its features from the collection and stores the result."""
    folder = _synthetic(arguments, count)
    labels = {picture: str(picture % _CLASSES) for picture in range(1, count + 1)}
    test_labels = {picture: str(picture % _CLASSES) for picture in range(count + 1, count + _TEST_PICTURES + 1)}
    with Collection(folder / "collection") as collection:
        ours = _cost_of(lambda: collection.train("api", labels, options=TrainingOptions(folds=0)))
        accuracy = collection.score("api", test_labels).accuracy
    vectors, classes = _vectors(folder)
    model = LogisticRegression()
    theirs = _cost_of(lambda: model.fit(vectors[:count], classes[:count]))
    their_accuracy = 100 * model.score(vectors[count:], classes[count:])
    row(f"LogisticRegression against `train`, {count:,} labels", _compared(theirs, ours), "2x at 100,000")
    row("Their accuracies", f"{their_accuracy:.1f} against {accuracy:.1f}", "Equal")


def logistic(arguments: Namespace) -> None:
    _against_logistic_regression(arguments, 10_000)


def logistic_large(arguments: Namespace) -> None:
    _against_logistic_regression(arguments, 100_000)


def solvers(arguments: Namespace) -> None:
    """The same SVMs on the same whitened features, for ten of the classes."""
    vectors, classes = _vectors(_synthetic(arguments, 10_000))
    vectors = fit_whitening(vectors)(vectors)
    signs = np.where(classes[:, None] == np.arange(10), 1, -1)
    for count in (2000, 10_000):
        _compare_solvers(vectors[:count], signs[:count])


def _compare_solvers(features: Array, signs: Array) -> None:
    liblinear = _cost_of(lambda: [LinearSVC(tol=0.1).fit(features, column) for column in signs.T])
    newton = _cost_of(lambda: fit_by_newton(features, signs[:, None], 1.0, seed=0))
    descent = _cost_of(lambda: descend(features, signs, 1.0, seed=0))
    row(f"liblinear against Newton steps, {len(features):,} labels", _compared(liblinear, newton))
    row(f"liblinear against coordinate descent, {len(features):,} labels", _compared(liblinear, descent))


def _calibration_error(scores: Array, right: Array) -> float:
    """The mean gap between probability and accuracy, over ten bins of probability."""
    bins = np.minimum((scores * 10).astype(int), 9)
    return 100 * float(np.abs(np.bincount(bins, scores - right)).sum()) / len(scores)


def _probabilities(collection: Collection, name: str, truth: dict[str, str], title: str) -> None:
    predictions = collection.classify(name, list(truth))
    right = np.array([one.label == truth[one.path] for one in predictions])
    scores = np.array([one.score for one in predictions])
    unsure = np.array([one.unsure for one in predictions])
    row(f"{title}: accuracy; mean probability", f"{100 * right.mean():.1f}; {100 * scores.mean():.1f}")
    row("Its calibration error", _calibration_error(scores, right))
    row("Unsure; accuracy of the sure", f"{100 * unsure.mean():.1f}; {100 * right[~unsure].mean():.1f}")


def _planted_labels_found(features: Array, classes: list[str]) -> Iterator[int]:
    """For each seed: how many of 40 wrong labels are among the first 40 suspects."""
    names = sorted(set(classes))
    signs = signs_of([{name: 1} for name in classes], names)
    for seed in range(10):
        chance = np.random.default_rng(seed)
        planted = chance.choice(len(classes), 40, replace=False)
        changed = signs.copy()
        for at in planted:
            changed[at] = np.roll(signs[at], chance.integers(1, len(names)))
        yield sum(suspect.row in planted for suspect in suspect_labels(features, changed)[:40])


def flowers(arguments: Namespace) -> None:
    split = read_flowers(arguments.data / "flowers102")
    train = {path: applying(signs)[0] for path, signs in split.train.items()}
    test = {path: applying(signs)[0] for path, signs in split.test.items()}
    for preset in ("fast", "balanced"):
        with Collection(arguments.work / f"{preset}-flowers") as collection:
            collection.index(arguments.data / "flowers102/jpg", preset=preset)
            collection.train("flowers", train)
            _probabilities(collection, "flowers", test, f"Flowers-102, `{preset}`")
            found = list(_planted_labels_found(collection.embed(list(train)), list(train.values())))
        row("Planted labels among the first 40 suspects: mean; least", f"{np.mean(found):.1f}; {min(found)}", "38")


def words(arguments: Namespace) -> None:
    """The odd-numbered of each class's first twelve photos chose the wording, the slope and the floor."""
    photos = sorted((arguments.data / "caltech101").glob("*/*.jpg"))
    with Collection(arguments.work / "caltech") as collection:
        for title, numbers in (("tuning", range(1, 13, 2)), ("held-out", range(2, 13, 2))):
            truth = {str(path): path.parent.name for path in photos if int(path.stem[-4:]) in numbers}
            collection.index(list(truth), preset="fast", with_text=True)
            collection.train("named", classes=sorted(set(truth.values())))
            _probabilities(collection, "named", truth, f"Caltech-101 by class names, {title} half")


if __name__ == "__main__":
    sections = (scale, logistic, logistic_large, solvers, flowers, words)
    main(__doc__, {section.__name__.replace("_", "-"): section for section in sections}, "data")
