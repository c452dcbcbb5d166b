"""Trains on a benchmark's training images and scores its test images."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eval.datasets.dataset import ClassificationDataset, Labelled, Objects, Split
from eval.experiment import Outcome, Result, indexed
from eval.plan import Plan
from indexer.arrays import Array
from indexer.boxes import overlaps
from indexer.errors import LookalikeError
from indexer.progress import log
from retrieval.classify.labels import applying, signs_of
from retrieval.classify.metrics import percent
from retrieval.collection import Collection
from retrieval.outputs import write_output
from retrieval.render import tiles

# Named for the process, since two runs may share a cached collection.
_CLASSIFIER = f"benchmark {os.getpid()}"
# The decision for a class that training never saw.
_NEVER = -1e9
_SHOWN_MISTAKES = 100


def _classes_of(labelled: Labelled) -> list[str]:
    return sorted({label for signs in labelled.values() for label in applying(signs)})


@contextmanager
def _trained(plan: Plan, train: Labelled, test_paths: list[str], device: str) -> Iterator[tuple[Collection, list[str]]]:
    """The collection with its classifier, and the classes that it decides on."""
    if not train or not test_paths:
        raise LookalikeError(
            f"found {len(train)} training and {len(test_paths)} test images of {plan.name}: both are needed"
        )
    with indexed([*train, *test_paths], plan.recipe, device) as collection:
        info = collection.train(_CLASSIFIER, train, method=plan.method, options=plan.options, keep_maps=True)
        try:
            yield collection, info.classes
        finally:
            collection.delete_classifier(_CLASSIFIER)


def write_server_files(plan: Plan, data: Split, device: str, folder: Path) -> None:
    with _trained(plan, data.train, data.withheld, device) as (collection, classes):
        decisions = collection.decisions(_CLASSIFIER, data.withheld, keep_maps=True)
    for label, column in zip(classes, decisions.T):
        lines = [f"{Path(path).stem} {value:.6f}\n" for path, value in zip(data.withheld, column)]
        written = write_output(None, folder / data.server_file.format(label), "".join(lines))
    log.info("Wrote the files for the test server to %s", written.parent)


def _box_figures(collection: Collection, objects: Objects) -> dict[str, float] | None:
    """Over every predicted label that is right. None if no prediction has a box."""
    predictions = collection.classify(_CLASSIFIER, list(objects))
    pictures = {picture.id: picture for picture in collection.pictures(one.id for one in predictions if one.id)}
    centred = []
    overlapping = []
    for prediction in predictions:
        for found in prediction.each_label():
            true_boxes = objects[prediction.path].get(found.label)
            if true_boxes is None or found.box is None or prediction.id is None:
                continue
            x, y, width, height = found.box
            picture = pictures[prediction.id]
            box = np.array([x, y, x + width, y + height]) / np.tile((picture.width, picture.height), 2)
            centre = (box[:2] + box[2:]) / 2
            centred.append(((true_boxes[:, :2] <= centre) & (centre <= true_boxes[:, 2:])).all(axis=1).any())
            overlapping.append(overlaps(box[None], true_boxes).max() > 0.5)
    if not centred:
        return None
    return {"centre_on_object": percent(np.mean(centred)), "iou_above_half": percent(np.mean(overlapping))}


def _illustrations(
    collection: Collection, data: Split, folder: Path, classes: list[str], decisions: Array, by_class: Array
) -> list[str]:
    from retrieval.render.classifier_report import PLOTS, plot_classes

    plots = plot_classes(folder, classes, signs_of(list(data.test.values()), classes), decisions, by_class)
    parts = [f"<p>{tiles.image_tag(plot, 'png', name)}</p>" for name, plot in zip(PLOTS, plots)]
    mistakes = collection.score(_CLASSIFIER, data.test).mistakes
    shown = [
        tiles.Tile(mistake.path, f"{'; '.join(mistake.labels) or 'nothing'}, taken for {'; '.join(mistake.predicted)}")
        for mistake in mistakes[:_SHOWN_MISTAKES]
    ]
    if shown:
        parts += [tiles.heading(f"{len(shown)} of {len(mistakes)} mistakes, the surest first"), tiles.grid(shown)]
    return parts


def _notes(data: Split, untested: list[str], untrained: list[str]) -> list[str]:
    notes = [data.note] if data.note else []
    if untested:
        notes.append(f"these classes have no test image, and are not scored: {', '.join(untested)}")
    if untrained:
        notes.append(f"these classes have no training image, and count as missed: {', '.join(untrained)}")
    return notes


def score_classification(
    plan: Plan, dataset: ClassificationDataset, data: Split, device: str, report: Path | None
) -> Outcome:
    tested = _classes_of(data.test)
    with _trained(plan, data.train, list(data.test), device) as (collection, trained):
        untested = [label for label in trained if label not in tested]
        untrained = [label for label in tested if label not in trained]
        classes = trained + untrained
        decisions = collection.decisions(_CLASSIFIER, list(data.test), keep_maps=True)
        decisions = np.pad(decisions, ((0, 0), (0, len(untrained))), constant_values=_NEVER)
        signs = signs_of(list(data.test.values()), classes)
        scores = {name: metric(signs, decisions) for name, metric in dataset.metrics.items()}
        _, by_class = next(iter(scores.values()))
        boxes = _box_figures(collection, data.objects) if data.objects and plan.method == "carr" else None
        illustrations = _illustrations(collection, data, report, classes, decisions, by_class) if report else []
    of_each_class = {label: round(percent(value), 1) for label, value in zip(classes, by_class) if label in tested}
    results = [
        Result(
            plan.name,
            name,
            percent(value),
            images=len(data.train) + len(data.test),
            complete=data.complete and not untested and not untrained,
            details=of_each_class if dataset.multi_label else {},
            boxes=boxes,
            notes=_notes(data, untested, untrained),
        )
        for name, (value, _) in scores.items()
    ]
    return Outcome(results, illustrations)
