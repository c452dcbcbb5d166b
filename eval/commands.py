"""eval and reproduce."""

from typing import TYPE_CHECKING, Any

import click

from eval.names import ALIASES, DATASETS, TABLES
from indexer import choices
from retrieval.commands.base import command, options, preset_option
from retrieval.commands.method_options import method_options, training_options
from retrieval.commands.printing import print_json

if TYPE_CHECKING:
    from eval.experiment import Result
    from indexer.presets import Recipe
    from retrieval.collection import Collection

_REGION_FIELDS = ("regions", "region_count", "codes", "edge_model")
_region_options = options(
    click.option("--regions", type=click.Choice(choices.REGION_METHODS), help="Where the boxes come from."),
    click.option("--region-count", type=click.IntRange(1, choices.MAX_REGIONS), help="Boxes for each image."),
    click.option("--codes", type=click.Choice(choices.CODES), help="One pass for all boxes, or one for each."),
    click.option("--edge-model", type=click.Path(exists=True, resolve_path=True), help="A structured-edge model."),
)


class _Dataset(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        name = str(choice).lower().replace("-", "").replace("_", "")
        return ALIASES.get(name, name)


def _recipe(preset: str | None, network: str | None, given: dict[str, Any]) -> "Recipe":
    from indexer.presets import DEFAULT_PRESET, recipe_for

    return recipe_for(preset or DEFAULT_PRESET).vary(
        network=network, **{name: given.pop(name) for name in _REGION_FIELDS}
    )


def _print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        return print_json(result)
    four = f" ({result.details['out_of_four']:.2f} of 4)" if "out_of_four" in result.details else ""
    scope = f"all {result.images} images" if result.complete else f"a part, {result.images} images"
    figure = f"{result.paper} on the full set" if result.paper else "no figure"
    paper = f"; paper: {figure} ({result.paper_setting})" if result.paper_setting else ""
    print(f"{result.dataset} {result.metric} {result.value:.1f}%{four} on {scope} ({result.setting}){paper}")
    if result.dataset.startswith("voc"):
        print("  " + ", ".join(f"{name} {value}" for name, value in result.details.items()))


@command("eval")
@click.argument("dataset", type=_Dataset(DATASETS), metavar="DATASET")
@click.argument("folder", type=click.Path())
@preset_option
@_region_options
@method_options
@click.option("--per-class", type=click.IntRange(2), default=30, show_default=True, help="Caltech: training images.")
@click.option("--patch", type=click.IntRange(8), default=224, show_default=True, help="MLC: a patch's side in pixels.")
@click.option("--joint", type=click.Path(), help="VOC: also train on the other year, from this folder.")
@click.option("--server", is_flag=True, help="VOC 2012: write the test server's files into --report.")
@click.option("--limit", type=click.IntRange(1), help="Holidays, UKB: only the first groups. Proposals: images.")
@click.option("--report", type=click.Path(file_okay=False), help="Write figures and plots into this folder.")
def evaluate(collection: "Collection", as_json: bool, dataset: str, folder: str, method: str, **given: Any) -> None:
    """Run a benchmark, and print its figure beside the paper's. Your collection is not touched.

    DATASET is holidays, ukb, voc2007, voc2012, flowers102, caltech101, caltech256, mit67, mlc, or proposals (their
    recall on VOC's boxes). FOLDER holds it as published.

    \b
    Example:
      lookalike eval holidays data/holidays --preset fast
      lookalike eval flowers102 data/flowers102 --preset fast --method carr
    """
    from pathlib import Path

    from eval import runs
    from eval.experiment import Experiment

    preset, report, joint = map(given.pop, ("preset", "report", "joint"))
    if given["server"] and not (report and dataset == "voc2012"):
        raise click.UsageError("--server needs the dataset voc2012 and --report.")
    reads_maps = method in choices.MAP_METHODS
    recipe = _recipe(preset or ("fast" if reads_maps else None), None if reads_maps else given["network"], given)
    if layers := {given["layer"], given["refine_layer"]} & {"pool5", "fc2"}:
        recipe = recipe if recipe.has_cell_map else recipe.vary(layers=("fc1", *sorted(layers)))
    protocol = {name: given.pop(name) for name in ("per_class", "patch", "limit", "server")}
    experiment = Experiment(dataset, recipe, method, training_options(given), joint=joint and Path(joint), **protocol)
    for result in runs.evaluate(experiment, folder, collection.device, report):
        _print_result(result, as_json)


@command()
@click.argument("table", type=click.Choice(TABLES), metavar="TABLE")
@click.argument("data", type=click.Path(exists=True, file_okay=False))
@click.option("--preset", type=click.Choice(choices.PRESET_NAMES), default="paper", show_default=True, help="For da-.")
@click.option("--network", type=click.Choice(choices.CONVOLUTIONAL_NETWORKS), help="In place of the paper's.")
@_region_options
def reproduce(
    collection: "Collection", as_json: bool, table: str, data: str, preset: str, network: str | None, **given: Any
) -> None:
    """Run every row of a paper's table. DATA has a folder for each benchmark, named as eval names it.

    TABLE is da-table1 to da-table5, a study da-4.1 to da-4.7, or resfeats-table1 to resfeats-table6.

    \b
    Example:
      lookalike reproduce da-table5 data/ --preset fast
    """
    from eval import runs

    for result in runs.reproduce(table, data, _recipe(preset, network, given), network, collection.device):
        _print_result(result, as_json)


COMMANDS = (evaluate, reproduce)
