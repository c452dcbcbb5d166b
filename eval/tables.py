"""Every table and study of the two papers, as a list of experiments. The figures are with their data sets."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from eval.experiment import Experiment
from eval.table_names import TABLES
from indexer.choices import LAYERS, NETWORK_LAYERS, OPERATORS, STAGES, check_choice
from indexer.features.pooling import Pooling
from indexer.presets import PRESETS, Recipe
from retrieval.classify.options import TrainingOptions


def _carr(dataset: str, recipe: Recipe, refine_layer: str, **options: Any) -> Experiment:
    return Experiment(dataset, recipe, "carr", TrainingOptions(refine_layer=refine_layer, **options))


def _voc_rows(dataset: str, other_year: str, recipe: Recipe) -> list[Experiment]:
    """`joint` names the other year's benchmark, until its folder is known."""
    with_fc1 = _carr(dataset, recipe, "fc1")
    return [_carr(dataset, recipe, "softmax"), with_fc1, replace(with_fc1, joint=Path(other_year))]


def _pooled(recipe: Recipe, **pooling: Any) -> Experiment:
    return Experiment("voc2007", recipe, "linear", TrainingOptions(Pooling(**pooling)))


def deep_attribute_tables(recipe: Recipe) -> dict[str, list[Experiment]]:
    """`recipe` stands where the paper has VGG-16 on 500 EdgeBoxes crops."""
    every_layer = recipe if recipe.has_cell_map else recipe.vary(layers=NETWORK_LAYERS)
    selective = recipe.vary(regions="selective-search")
    edges = recipe.vary(regions="edgeboxes")
    voc_2007 = _voc_rows("voc2007", "voc2012", recipe)
    voc_2012 = _voc_rows("voc2012", "voc2007", recipe)
    features = ("da-single", "da-multi")
    poolings = list(product(("single", "multi"), OPERATORS))
    return {
        "da-table1": voc_2007,
        "da-table2": voc_2012,
        "da-table3": voc_2007 + voc_2012,
        "da-table4": [_carr("flowers102", recipe, layer) for layer in ("softmax", "fc1")],
        "da-table5": [
            Experiment(dataset, recipe, options=TrainingOptions(feature))
            for dataset, feature in product(("holidays", "ukb"), features)
        ],
        "da-4.1": [_pooled(selective.vary(network=network), layout="single") for network in ("alexnet", "vgg16")],
        "da-4.2": [
            _pooled(selective, layout="single"),
            _pooled(edges, layout="single"),
            *(
                Experiment("proposals", PRESETS["fast"].vary(regions=one.regions, region_count=one.region_count))
                for one in (selective, edges)
            ),
        ],
        "da-4.3": [
            _pooled(recipe, layout=layout, operator=operator) for layout, operator in [*poolings, ("pyramid", "max")]
        ],
        "da-4.4": [
            _pooled(every_layer, layer=layer, layout=layout, operator=operator)
            for layer, (layout, operator) in product(LAYERS, poolings)
        ],
        "da-4.5": [_pooled(recipe.vary(region_count=count)) for count in (10, 50, 100, 500, 1500)],
        "da-4.6": [
            _carr("voc2007", recipe, "softmax", feature=feature, beta=beta, rounds=rounds)
            for feature, beta, rounds in product(features, (0.01, 0.025, 0.1), (2, 3))
        ],
        "da-4.7": [
            _carr("voc2007", every_layer, layer, refine_operator=operator)
            for layer, operator in product(LAYERS, OPERATORS)
        ],
    }


def _on_maps(task: Experiment, method: str, network: str, stage: str | None = None) -> Experiment:
    """By default on the stage that the paper found best."""
    stage = stage or ("res4f" if task.dataset == "mlc" else "res5c")
    options = msgspec.structs.replace(task.options, network=network, stage=stage)
    return replace(task, recipe=PRESETS["paper"], method=method, options=options)


def resfeats_tables() -> dict[str, list[Experiment]]:
    tasks = [
        Experiment("caltech101"),
        Experiment("caltech256", per_class=30),
        Experiment("caltech256", per_class=60),
        Experiment("mit67"),
        Experiment("mit67", options=TrainingOptions(augment=True)),
        Experiment("mlc"),
    ]
    unaugmented = [task for task in tasks if not task.options.augment]
    classifiers = [("scnn", "resnet50"), ("scnn", "resnet152"), ("pca-svm", "resnet152")]
    tables = {
        "resfeats-table1": [_on_maps(task, "scnn", "resnet50", stage) for task, stage in product(unaugmented, STAGES)],
        "resfeats-table2": [_on_maps(task, *classifier) for task, classifier in product(tasks, classifiers[:2])],
    }
    for number, dataset in enumerate(("caltech101", "caltech256", "mit67", "mlc"), 3):
        own_tasks = [task for task in tasks if task.dataset == dataset]
        rows = [_on_maps(task, *classifier) for task, classifier in product(own_tasks, classifiers)]
        tables[f"resfeats-table{number}"] = rows
    return tables


def rows_of(table: str, recipe: Recipe, network: str | None = None) -> list[Experiment]:
    """`network` replaces the paper's, and rows that it makes equal run once."""
    check_choice("table", table, TABLES)
    if table.startswith("da-"):
        return deep_attribute_tables(recipe.vary(network=network))[table]
    rows = resfeats_tables()[table]
    if network:
        rows = [_on_maps(row, str(row.method), network, row.options.stage) for row in rows]
    return list(dict.fromkeys(rows))
