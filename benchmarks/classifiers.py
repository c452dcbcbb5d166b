"""The classifiers and the region codes, against the papers.

python -m benchmarks.classifiers --data DATA --work SCRATCH

DATA holds holidays/, ukbench/, flowers102/ and caltech101/.
"""

import shutil
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from scipy.special import softmax

from benchmarks.composites import write_collages
from benchmarks.direct import extracted
from benchmarks.table import main, row
from benchmarks.timing import medians, ours, ratio, timed
from eval.datasets.classes import flowers as read_flowers
from eval.datasets.instances import holidays
from eval.experiment import Experiment
from eval.ranking import trapezoid_precision
from eval.runs import evaluate
from indexer.boxes import cell_shares, grid_boxes
from indexer.features.descriptor import Descriptor
from indexer.features.maps import Maps
from indexer.features.pooling import Pooling, pool_codes
from indexer.features.regions import RegionCodes, Regions
from indexer.presets import PRESETS, Recipe
from indexer.runtime.cpu import OnnxEngine
from indexer.runtime.model_cache import resnet_head
from retrieval import TrainingOptions

FAST = PRESETS["fast"]
_VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "plain pooled attributes": ("linear", {"feature": "da-multi"}),
    "CARR, DA²": ("carr", {"refine_layer": "softmax"}),
    "CARR, DA+FC1": ("carr", {"refine_layer": "fc1"}),
    "`carr`": ("carr", {}),
    "`linear`": ("linear", {}),
}


def _score(
    dataset: str, folder: Path, recipe: Recipe, method: str = "linear", limit: int | None = None, **options: Any
) -> float:
    return evaluate(Experiment(dataset, recipe, method, TrainingOptions(**options), limit=limit), folder)[0].value


def _variants(title: str, dataset: str, folders: list[Path]) -> None:
    for name, (method, options) in _VARIANTS.items():
        scores = [_score(dataset, folder, FAST, method, seed=seed, **options) for seed, folder in enumerate(folders)]
        row(f"{title}, `fast`, {name}", f"{mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})")


def flowers(arguments: Namespace) -> None:
    """The split is official, so the seed only changes the folds that choose C."""
    _variants("Flowers-102", "flowers102", [arguments.data / "flowers102"] * 3)
    row(
        "Flowers-102, `balanced`, `linear`",
        _score("flowers102", arguments.data / "flowers102", PRESETS["balanced"]),
        "99.5",
    )


def collages(arguments: Namespace) -> None:
    folders = [arguments.work / f"collages-{seed}" for seed in range(3)]
    for seed, folder in enumerate(folders):
        if not folder.exists():
            write_collages(arguments.data, folder, seed)
    _variants("Collages mAP", "voc2007", folders)
    for regions in ("grid", "edgeboxes", "selective-search"):
        results = evaluate(Experiment("proposals", FAST.vary(regions=regions, region_count=500), limit=60), folders[0])
        row(f"Recall at 10, 50, 100 and 500 boxes, {regions}", ", ".join(f"{result.value:.0f}" for result in results))


def caltech(arguments: Namespace) -> None:
    for method, stage, target in (
        ("pca-svm", "res5c", "94.7"),
        ("scnn", "res5c", "91.8"),
        ("scnn", "res4f", ""),
        ("scnn", "res3d", ""),
    ):
        row(
            f"Caltech-101, `{method}`, {stage}",
            _score("caltech101", arguments.data / "caltech101", FAST, method, stage=stage),
            target,
        )


def training_time(arguments: Namespace) -> None:
    labelled = read_flowers(arguments.data / "flowers102").train
    (table := arguments.work / "flowers.csv").write_text(
        "".join(f"{path},{min(signs)}\n" for path, signs in labelled.items())
    )
    shutil.rmtree(collection := arguments.work / "flowers", ignore_errors=True)
    indexing = ours(collection, "index", "--preset", "fast", *labelled)
    training = ours(collection, "train", "flowers", "--labels", table, "--method", "carr")
    row("Indexing 2,040 flowers / training CARR with its cross-validation", ratio(indexing, training), "above 1x")


def literal(arguments: Namespace) -> None:
    """ResNet-50 and the same 500 grid boxes, from the file to every box's soft-max."""
    recipes = [FAST.vary(region_count=500, codes=codes, layers=()) for codes in ("literal", "shared")]
    engine, photo = OnnxEngine(1), arguments.data / "ukbench/ukbench00000.jpg"

    def seconds_for_codes(recipe: Recipe) -> float:
        def codes() -> object:
            blobs = extracted([Descriptor(), RegionCodes.of(recipe)], engine, [photo])
            return Regions(recipe, blobs["descriptor"], blobs["regions"]).codes("softmax")

        return timed(codes)

    row(
        "500 boxes: the literal way / the shared pass",
        ratio(*medians(*(partial(seconds_for_codes, one) for one in recipes), rounds=3)),
        "100x",
    )
    for recipe in recipes:
        row(
            f"UKB top-4 on 12 groups, `da-multi`, {recipe.codes}",
            _score("ukb", arguments.data / "ukbench", recipe, limit=12, feature="da-multi"),
        )


def table5(arguments: Namespace) -> None:
    """ResNet-50 on Holidays by plain cosine, as in the paper."""
    plain = FAST.vary(whiten_attributes=False, layers=())
    for title, recipe in {
        "shared pass, 140 grid boxes": plain,
        "shared pass, 50 EdgeBoxes": plain.vary(regions="edgeboxes", region_count=50),
        "50 literal EdgeBoxes crops": plain.vary(regions="edgeboxes", region_count=50, codes="literal"),
    }.items():
        scores = [
            _score("holidays", arguments.data / "holidays", recipe, feature=name) for name in ("da-single", "da-multi")
        ]
        row(f"Holidays mAP, single- and multi-scale, {title}", f"{scores[0]:.1f}, {scores[1]:.1f}")


def compression(arguments: Namespace) -> None:
    """Multi-scale attributes by plain cosine, from the whole Res5c map in place of the stored cells."""
    data, grid = holidays(arguments.data / "holidays"), grid_boxes(FAST.region_count)[None]
    paths, (weights, _, bias), vectors = list(data.groups), resnet_head(), []
    res5c = Maps("resnet50", "res5c")
    for maps in res5c.decode(extracted([res5c], OnnxEngine(1), paths)["maps"]):
        logits = cell_shares(grid, 7) @ (maps.reshape(2048, 49).T.astype(np.float32) @ weights) + bias
        vectors.append(pool_codes(softmax(logits, axis=2), grid, Pooling())[0])
    groups, products, scores = np.array(list(data.groups.values())), np.array(vectors) @ np.array(vectors).T, []
    for at in map(paths.index, data.queries):
        relevant = [groups[other] == groups[at] for other in np.argsort(-products[at]) if other != at]
        scores.append(trapezoid_precision(relevant, sum(relevant)))
    row("Holidays mAP, multi-scale, shared pass, 140 grid boxes, uncompressed", 100 * mean(scores))


def paper(arguments: Namespace) -> None:
    row(
        "UKB top-4 on 4 groups, the `paper` preset",
        _score("ukb", arguments.data / "ukbench", PRESETS["paper"], limit=4),
    )


if __name__ == "__main__":
    sections = (flowers, collages, caltech, training_time, literal, table5, compression, paper)
    main(__doc__, {section.__name__: section for section in sections}, "data")
