"""Trains on a benchmark's training images and scores its test images."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from eval.datasets.layout import Split
from eval.experiment import Experiment, Result, indexed
from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.progress import log
from retrieval.classify import metrics

_CLASSIFIER = "benchmark"


def decisions_on(experiment: Experiment, data: Split, paths: list[str], device: str) -> tuple[list[str], Array]:
    """The classes, and the decisions [paths, classes]."""
    options = replace(experiment.options, multi_label=data.multi_label, folds=0)
    with indexed([*data.train, *paths], experiment.recipe, device) as collection:
        info = collection.train(_CLASSIFIER, data.train, method=experiment.method, options=options, keep_maps=True)
        return info.classes, collection.decisions(_CLASSIFIER, paths, keep_maps=True)


def _write_server_files(folder: Path, paths: list[str], classes: list[str], decisions: Array) -> None:
    """Competition 2 is the one that allows outside training data, which pretrained networks are."""
    (target := folder / "results/VOC2012/Main").mkdir(parents=True, exist_ok=True)
    for name, column in zip(classes, decisions.T):
        lines = (f"{Path(path).stem} {value:.6f}\n" for path, value in zip(paths, column))
        (target / f"comp2_cls_test_{name}.txt").write_text("".join(lines))
    log.info("Wrote the files for the VOC server to %s", target)


def score_classification(experiment: Experiment, data: Split, device: str, report: Path | None) -> list[Result]:
    name, paths = experiment.dataset, data.withheld or list(data.test)
    if not data.train or not paths:
        raise LookalikeError(
            f"found {len(data.train)} training and {len(paths)} test images of {name}: both are needed"
        )
    classes, decisions = decisions_on(experiment, data, paths, device)
    if data.withheld:
        _write_server_files(report or Path(), paths, classes, decisions)
        return []
    # A class that training never saw still counts against the score.
    unseen = sorted({label for signs in data.test.values() for label, sign in signs.items() if sign > 0} - set(classes))
    classes, decisions = classes + unseen, np.pad(decisions, ((0, 0), (0, len(unseen))), constant_values=-1e9)
    signs = np.array([[data.test[path].get(label, -1) for label in classes] for path in paths])
    if data.multi_label:
        by_class = metrics.average_precisions(signs, decisions, eleven_points=name == "voc2007")
        values = {"mAP": float(np.nanmean(by_class))}
    else:
        overall, by_class = metrics.accuracies(signs, decisions)
        both = {"accuracy": overall, "mean class accuracy": float(np.nanmean(by_class))}
        wanted = ["mean class accuracy"] if name == "flowers102" else list(both) if "caltech" in name else ["accuracy"]
        values = {metric: both[metric] for metric in wanted}
    if report:
        from retrieval.render.classifier_report import plot_classes

        plot_classes(report, classes, signs, decisions, by_class)
    per_class = {label: round(100 * float(value), 1) for label, value in zip(classes, by_class) if not np.isnan(value)}
    images, details = len(data.train) + len(paths), per_class if data.multi_label else {}
    return [
        Result(name, metric, round(100 * float(value), 2), images, data.complete, details=details)
        for metric, value in values.items()
    ]
