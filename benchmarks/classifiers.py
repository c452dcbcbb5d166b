"""The papers' methods: deep attributes, CARR and ResFeats.

python -m benchmarks.classifiers --data DATA --work SCRATCH [SECTION...]

DATA holds holidays/, ukbench/, voc2012/, flowers102/ and caltech101/. The section `paper` takes an hour or more.
"""

import random
import shutil
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.direct import extracted
from benchmarks.table import main, row
from benchmarks.timing import medians, ours, ratio, timed
from eval.classification import score_classification
from eval.datasets import flowers as flower_data
from eval.datasets import holidays as holiday_data
from eval.datasets import voc as voc_data
from eval.datasets.dataset import Split
from eval.experiment import Experiment, Result
from eval.plan import plan_of
from eval.ranking import score_ranking
from eval.runs import evaluate
from indexer.features.descriptor import Descriptor
from indexer.features.regions import RegionCodes, Regions
from indexer.presets import PRESETS, Recipe
from indexer.runtime.cpu import OnnxEngine
from retrieval import Pooling, TrainingOptions

FAST = PRESETS["fast"]
BALANCED = PRESETS["balanced"]
# The shared pass with the paper's arithmetic: RootSIFT and plain cosine.
PLAIN = FAST.vary(whiten_attributes=False, layers=())
ROOT_SIFT = Pooling(normalisation="rootsift")
# About 270 photos, each of which takes the preset `paper` some 20 seconds of one core.
PAPER_GROUPS = 100


def _experiment(dataset: str, recipe: Recipe, method: str | None = None, **options: Any) -> Experiment:
    return Experiment(dataset, recipe, method, TrainingOptions(**options))


def _mean_and_each(values: Sequence[float]) -> str:
    return f"{mean(values):.1f} ({', '.join(f'{value:.1f}' for value in values)})"


def holidays(arguments: Namespace) -> None:
    """Every second query, from the first, chose the settings of log attributes."""
    data = holiday_data.read(arguments.data / "holidays")
    for feature, target in (("da-multi", "86.1"), ("da-single", ""), (ROOT_SIFT, "")):
        plan = plan_of(_experiment("holidays", FAST, feature=feature))
        halves = [replace(data, queries=data.queries[start::2]) for start in (0, 1)]
        outcomes = [score_ranking(plan, holiday_data.HOLIDAYS, half, "auto", illustrate=False) for half in halves]
        scores = [outcome.results[0].value for outcome in outcomes]
        row(f"Holidays mAP (tuning half, other half), {plan.setting}", _mean_and_each(scores), target)


def _reshuffled(split: Split, seed: int) -> Split:
    labels = split.train | split.test
    paths = sorted(labels)
    random.Random(seed).shuffle(paths)
    train = {path: labels[path] for path in paths[: len(split.train)]}
    return Split(train, {path: labels[path] for path in paths[len(split.train) :]}, complete=False)


def _on_voc(experiment: Experiment, split: Split) -> Result:
    return score_classification(plan_of(experiment), voc_data.VOC_2012, split, "auto", report=None).results[0]


def voc(arguments: Namespace) -> None:
    """The given split, whose training half chose the settings, and two others of the same photos."""
    given = voc_data.read_2012(arguments.data / "voc2012")
    splits = [given, _reshuffled(given, 1), _reshuffled(given, 2)]
    for experiment, target in (
        (_experiment("voc2012", BALANCED), "93.5"),
        (_experiment("voc2012", BALANCED, fuse=True), ""),
        (_experiment("voc2012", BALANCED, rounds=1), ""),
        (_experiment("voc2012", BALANCED, "linear"), ""),
        (_experiment("voc2012", FAST, feature="da-multi"), ""),
        (_experiment("voc2012", FAST, feature="da-multi", cost=1), "with C = 1"),
        (_experiment("voc2012", FAST, refine_layer="fc1", cost=1), "with C = 1"),
        (_experiment("voc2012", FAST, refine_layer="softmax"), ""),
        (_experiment("voc2012", FAST, refine_layer="fc1"), ""),
        (_experiment("voc2012", FAST), "2 above da-multi"),
        (_experiment("voc2012", FAST, "linear"), ""),
    ):
        results = [_on_voc(experiment, split) for split in splits]
        setting = plan_of(experiment).setting
        row(f"VOC mAP, {setting}", _mean_and_each([result.value for result in results]), target)
        if results[0].boxes:
            row("Its boxes: centre on the object, IoU above 0.5", ", ".join(map(str, results[0].boxes.values())))


def proposals(arguments: Namespace) -> None:
    for regions in ("grid", "edgeboxes", "selective-search"):
        experiment = Experiment("proposals", FAST.vary(regions=regions, region_count=1000), limit=100)
        recalls = [f"{result.value:.0f}" for result in evaluate(experiment, arguments.data / "voc2012")]
        row(f"Recall on 100 VOC photos with 10, 50, 100, 500 and 1,000 boxes, {regions}", ", ".join(recalls))


def flowers(arguments: Namespace) -> None:
    for experiment, target in (
        (_experiment("flowers102", FAST, feature="da-multi"), ""),
        (_experiment("flowers102", FAST, refine_layer="softmax"), "87"),
        (_experiment("flowers102", FAST, refine_layer="fc1"), "92"),
        (_experiment("flowers102", FAST, refine_layer="fc2"), ""),
        (_experiment("flowers102", FAST, "carr"), "95.1"),
        (_experiment("flowers102", FAST), ""),
        (_experiment("flowers102", FAST, feature=ROOT_SIFT), ""),
        (_experiment("flowers102", FAST, feature=ROOT_SIFT, refine_layer="softmax"), ""),
        (_experiment("flowers102", FAST, feature=ROOT_SIFT, refine_layer="fc1"), ""),
        (_experiment("flowers102", BALANCED), "99.5"),
    ):
        (result,) = evaluate(experiment, arguments.data / "flowers102")
        row(f"Flowers-102, {result.setting}", result.value, target)


def caltech(arguments: Namespace) -> None:
    def accuracy(method: str, **options: Any) -> float:
        return evaluate(_experiment("caltech101", FAST, method, **options), arguments.data / "caltech101")[0].value

    for maxima, target in ((True, "94.7"), (False, "")):
        scores = [accuracy("pca-svm", channel_maxima=maxima, seed=seed) for seed in range(3)]
        row(f"Caltech-101, three seeds, `pca-svm`, channel maxima {maxima}", _mean_and_each(scores), target)
    for stage, target in (("res5c", "91.8"), ("res4f", ""), ("res3d", "")):
        row(f"Caltech-101, `scnn`, {stage}", accuracy("scnn", stage=stage), target)


def training_time(arguments: Namespace) -> None:
    labelled = flower_data.read(arguments.data / "flowers102").train
    table = arguments.work / "flowers.csv"
    table.write_text("".join(f"{path},{min(signs)}\n" for path, signs in labelled.items()))
    collection = arguments.work / "flowers"
    shutil.rmtree(collection, ignore_errors=True)
    indexing = ours(collection, "index", "--preset", "fast", *labelled)
    training = ours(collection, "train", "flowers", "--labels", table, "--method", "carr")
    row("Indexing 2,040 flowers / training CARR with its cross-validation", ratio(indexing, training), "above 1x")


def _seconds_for_codes(recipe: Recipe, engine: OnnxEngine, photo: Path) -> float:
    def codes() -> object:
        blobs = extracted([Descriptor(), RegionCodes.of(recipe)], engine, [photo])
        return Regions(recipe, blobs["descriptor"], blobs["regions"]).codes("softmax")

    return timed(codes)


def literal(arguments: Namespace) -> None:
    """ResNet-50 and the same 500 grid boxes, from the file to every box's soft-max."""
    engine = OnnxEngine(1)
    photo = arguments.data / "ukbench/ukbench00000.jpg"
    recipes = [FAST.vary(region_count=500, codes=codes, layers=()) for codes in ("literal", "shared")]
    seconds = medians(*(partial(_seconds_for_codes, recipe, engine, photo) for recipe in recipes), rounds=3)
    row("500 boxes: the literal way / the shared pass", ratio(*seconds), "100x")


def _holidays_by_scale(title: str, folder: Path, recipe: Recipe, groups: int | None = None) -> None:
    scores = []
    for feature in ("da-single", "da-multi"):
        experiment = replace(_experiment("holidays", recipe, feature=feature), limit=groups)
        scores.append(f"{evaluate(experiment, folder)[0].value:.1f}")
    row(f"Holidays mAP, single- and multi-scale, {title}", ", ".join(scores))


def crops(arguments: Namespace) -> None:
    """What enlarging each region is worth, with ResNet-50 and the paper's arithmetic."""
    edge_boxes = PLAIN.vary(regions="edgeboxes", region_count=50)
    for title, recipe in (
        ("shared pass, 140 grid boxes", PLAIN),
        ("shared pass, 50 EdgeBoxes", edge_boxes),
        ("50 literal EdgeBoxes crops", edge_boxes.vary(codes="literal")),
    ):
        _holidays_by_scale(title, arguments.data / "holidays", recipe)


def paper(arguments: Namespace) -> None:
    """All 500 VGG-16 crops, beside the shared pass on the same groups."""
    for title, recipe in (("`paper`", PRESETS["paper"]), ("shared pass with RootSIFT", PLAIN), ("`fast`", FAST)):
        _holidays_by_scale(f"{PAPER_GROUPS} groups, {title}", arguments.data / "holidays", recipe, PAPER_GROUPS)


if __name__ == "__main__":
    sections = (holidays, voc, proposals, flowers, caltech, training_time, literal, crops, paper)
    main(__doc__, {section.__name__: section for section in sections}, "data")
