"""Every table and study of the two papers as a list of experiments, each with the published figure if there is one."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from eval.experiment import Experiment
from indexer.choices import LAYERS, NETWORK_LAYERS, OPERATORS, STAGES
from indexer.features.pooling import Pooling
from indexer.presets import PRESETS, Recipe
from retrieval.classify.options import TrainingOptions

# Stands for the other year of VOC until its folder is known.
OTHER_YEAR = Path("other-year")


class Row(NamedTuple):
    title: str
    experiment: Experiment
    paper: float | None = None


def _carr_rows(dataset: str, recipe: Recipe, *figures: float) -> list[Row]:
    variants = (("DA2", "softmax", None), ("DA+FC1", "fc1", None), ("DA+FC1, both years", "fc1", OTHER_YEAR))
    return [
        Row(title, Experiment(dataset, recipe, "carr", TrainingOptions(refine_layer=layer), joint=joint), figure)
        for (title, layer, joint), figure in zip(variants, figures)
    ]


def deep_attribute_tables(recipe: Recipe) -> dict[str, list[Row]]:
    """`recipe` stands where the paper has VGG-16 on 500 EdgeBoxes crops."""
    every_layer = recipe if recipe.has_cell_map else recipe.vary(layers=NETWORK_LAYERS)

    def pooled(title: str, paper: float | None = None, on: Recipe = recipe, **pooling: Any) -> Row:
        return Row(title, Experiment("voc2007", on, options=TrainingOptions(Pooling(**pooling))), paper)

    def refined(title: str, paper: float | None, on: Recipe = recipe, **options: Any) -> Row:
        return Row(title, Experiment("voc2007", on, "carr", TrainingOptions(**options)), paper)

    by_pooling = {
        ("single", "max"): 86.1,
        ("single", "average"): 87.3,
        ("multi", "max"): 89.7,
        ("multi", "average"): 89.3,
    }
    selective, edges = recipe.vary(regions="selective-search"), recipe.vary(regions="edgeboxes")
    voc_2007, voc_2012 = (
        _carr_rows("voc2007", recipe, 90.8, 91.4, 92.5),
        _carr_rows("voc2012", recipe, 90.2, 91.2, 91.4),
    )
    instances = product(("holidays", "ukb"), ("da-single", "da-multi"))
    return {
        "da-table1": voc_2007,
        "da-table2": voc_2012,
        "da-table3": voc_2007 + voc_2012,
        "da-table4": _carr_rows("flowers102", recipe, 90.1, 95.1),
        "da-table5": [
            Row(feature, Experiment(dataset, recipe, options=TrainingOptions(feature)), paper)
            for (dataset, feature), paper in zip(instances, (85.1, 86.1, 93.5, 94.2))
        ],
        "da-4.1": [
            pooled(network, paper, selective.vary(network=network), layout="single")
            for network, paper in (("alexnet", 80.8), ("vgg16", 85.6))
        ],
        "da-4.2": [
            row
            for on, paper in ((selective, 85.6), (edges, 86.1))
            for row in (pooled(on.regions, paper, on, layout="single"), Row(on.regions, Experiment("proposals", on)))
        ],
        "da-4.3": [
            pooled(f"{layout}, {operator}", paper, layout=layout, operator=operator)
            for (layout, operator), paper in {**by_pooling, ("pyramid", "max"): 87.2}.items()
        ],
        "da-4.4": [
            pooled(
                f"{layer}, {layout}, {operator}",
                paper if layer == "softmax" else None,
                every_layer,
                layer=layer,
                layout=layout,
                operator=operator,
            )
            for layer, ((layout, operator), paper) in product(LAYERS, by_pooling.items())
        ],
        "da-4.5": [
            pooled(f"{count} regions", on=recipe.vary(region_count=count)) for count in (10, 50, 100, 500, 1500)
        ],
        "da-4.6": [
            refined(
                f"{feature}, beta {beta}, {rounds} rounds",
                paper if (beta, rounds) == (0.025, 2) else None,
                feature=feature,
                refine_layer="softmax",
                beta=beta,
                rounds=rounds,
            )
            for (feature, paper), beta, rounds in product(
                (("da-single", 89.7), ("da-multi", 90.8)), (0.01, 0.025, 0.1), (2, 3)
            )
        ],
        "da-4.7": [
            refined(
                f"DA+{layer}, {operator}",
                {"softmax": 90.8, "fc1": 91.4}.get(layer) if operator == "average" else None,
                every_layer,
                refine_layer=layer,
                refine_operator=operator,
            )
            for layer, operator in product(LAYERS, OPERATORS)
        ],
    }


# The shallow CNN on ResNet-50's Res3d, Res4f and Res5c; then ResNet-152 with the shallow CNN and with PCA-SVM.
_RESFEATS = {
    ("caltech101", 30, False): (77.2, 89.4, 91.8, 92.6, 94.7),
    ("caltech256", 30, False): (46.0, 45.2, 75.4, 78.0, 79.5),
    ("caltech256", 60, False): (44.1, 53.4, 79.3, 81.9, 82.1),
    ("mit67", 30, False): (51.4, 69.0, 71.1, 73.7, 75.6),
    ("mit67", 30, True): (None, None, 73.0, 74.9, 77.1),
    ("mlc", 30, False): (77.0, 78.8, 76.8, 80.0, 80.8),
}


def _resfeats_rows() -> Iterator[Row]:
    for (dataset, per_class, augment), figures in _RESFEATS.items():
        best = _best_stage(dataset)
        variants = [
            *(("resnet50", stage, "scnn") for stage in STAGES),
            ("resnet152", best, "scnn"),
            ("resnet152", best, "pca-svm"),
        ]
        for (network, stage, method), paper in zip(variants, figures):
            options = TrainingOptions(network=network, stage=stage, augment=augment)
            notes = (f", {per_class} a class" if "caltech" in dataset else "") + (", augmented" if augment else "")
            if paper:
                yield Row(
                    f"{network} {stage} {method}{notes}",
                    Experiment(dataset, PRESETS["fast"], method, options, per_class),
                    paper,
                )


def _best_stage(dataset: str) -> str:
    return "res4f" if dataset == "mlc" else "res5c"


def resfeats_tables() -> dict[str, list[Row]]:
    rows = list(_resfeats_rows())
    best = [row for row in rows if row.experiment.options.stage == _best_stage(row.experiment.dataset)]
    return {
        "resfeats-table1": [row for row in rows if "resnet50" in row.title and not row.experiment.options.augment],
        "resfeats-table2": [row for row in best if row.experiment.method == "scnn"],
        **{
            f"resfeats-table{number}": [row for row in best if row.experiment.dataset == dataset]
            for number, dataset in enumerate(("caltech101", "caltech256", "mit67", "mlc"), 3)
        },
    }


def closest_published(experiment: Experiment) -> Row | None:
    """The papers' row that is most like the experiment; among equals, their best."""

    def traits(one: Experiment) -> tuple[Any, ...]:
        """The most telling first."""
        options = one.options
        data = (one.per_class, bool(one.joint), options.augment)
        return *data, (one.method, options.stage), (one.method, options.network), options.refine_layer, options.feature

    def likeness(row: Row) -> tuple[list[bool], float | None]:
        return [theirs == ours for theirs, ours in zip(traits(row.experiment), traits(experiment))], row.paper

    tables = deep_attribute_tables(PRESETS["paper"]) | resfeats_tables()
    rows = [row for name in tables if "table" in name for row in tables[name]]
    return max((row for row in rows if row.experiment.dataset == experiment.dataset), key=likeness, default=None)
