"""eval and reproduce."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import click

from eval.datasets.registry import ALIASES, DATASETS
from eval.table_names import TABLES
from indexer import choices
from retrieval.commands.base import command, options
from retrieval.commands.method_options import single_option, training_options, variant_options
from retrieval.commands.printing import print_json, shown

if TYPE_CHECKING:
    from eval.experiment import Experiment, Result
    from indexer.presets import Recipe
    from retrieval.collection import Collection

_REGION_FIELDS = ("regions", "region_count", "codes", "edge_model")
_PROTOCOL_FIELDS = ("per_class", "patch", "limit", "joint", "server")
# As a feature: what `search` or `train` does when none is named.
_DEFAULT_FEATURE = "default"

_region_options = options(
    single_option("--regions", type=click.Choice(choices.REGION_METHODS), help="Where the boxes come from."),
    single_option("--region-count", type=click.IntRange(1, choices.MAX_REGIONS), help="Boxes for each image."),
    single_option("--codes", type=click.Choice(choices.CODES), help="One pass for all boxes, or one for each."),
    single_option("--edge-model", type=click.Path(exists=True, resolve_path=True), help="A structured-edge model."),
)
_compared_options = options(
    click.option("--preset", "presets", multiple=True, type=click.Choice(choices.PRESET_NAMES), help="[balanced]"),
    click.option("--model", "models", multiple=True, metavar="NAME", help="A timm model in place of DINOv2."),
    click.option(
        "--feature",
        "features",
        multiple=True,
        type=click.Choice((_DEFAULT_FEATURE, *choices.FEATURES)),
        help="Rank or classify by this alone.",
    ),
    click.option("--method", "methods", multiple=True, type=click.Choice(choices.METHODS), help="The classifier."),
)
_protocol_options = options(
    single_option("--per-class", type=click.IntRange(1), help="Caltech: training images a class [30]."),
    single_option("--patch", type=click.IntRange(8), help="MLC: a patch's side in pixels [224]."),
    single_option("--joint", type=click.Path(), help="VOC: also train on the other year, from this folder."),
    click.option("--server", is_flag=True, help="VOC 2012: write the test server's files into --report."),
    single_option("--limit", type=click.IntRange(1), help="Rankings, proposals: only the first groups or images."),
)


class _DatasetName(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        name = str(choice).lower().replace("-", "").replace("_", "")
        return ALIASES.get(name, name)


def _recipe(preset: str | None, model: str | None, changes: dict[str, Any]) -> "Recipe | None":
    """None if nothing was asked for."""
    from indexer.presets import DEFAULT_PRESET, recipe_for

    if not (preset or model or any(changes.values())):
        return None
    return recipe_for(preset or DEFAULT_PRESET).vary(**changes).with_model(model)


def _experiments(dataset: str, given: dict[str, Any]) -> "list[Experiment]":
    """One for each combination of the options that may be repeated."""
    from eval.experiment import Experiment
    from eval.plan import plan_of
    from indexer.errors import LookalikeError

    compared = [dict.fromkeys(given.pop(name)) or [None] for name in ("presets", "models", "features", "methods")]
    regions = {name: given.pop(name) for name in _REGION_FIELDS}
    protocol = {name: given.pop(name) for name in _PROTOCOL_FIELDS}
    network = given.pop("network")
    experiments = []
    for preset, model, feature, method in product(*compared):
        reads_maps = method in choices.MAP_METHODS
        recipe = _recipe(preset, model, {**regions, "network": None if reads_maps else network})
        own = {"feature": None if feature == _DEFAULT_FEATURE else feature, "network": network if reads_maps else None}
        try:
            experiments.append(Experiment(dataset, recipe, method, training_options(given | own), **protocol))
            plan_of(experiments[-1])
        except LookalikeError as error:
            raise click.UsageError(shown(str(error))) from error
    return experiments


def _print_results(results: "Sequence[Result]", as_json: bool) -> None:
    from eval import wording

    if as_json:
        for result in results:
            print_json(result)
        return
    if len({result.setting for result in results}) > 1:
        for line in wording.comparison_lines(results):
            print(shown(line))
    else:
        for result in results:
            print(shown(wording.result_line(result)))
            of_each_class = wording.class_line(result)
            if of_each_class:
                print(f"  {shown(of_each_class)}")
    for remark in wording.remarks(results):
        print(f"  {shown(remark)}")


_EVAL_HELP = f"""Run a benchmark, or score your own ground truth. Your collection is not touched.

DATASET is one of {", ".join(DATASETS)}. FOLDER holds it as published; for matches, it holds database/, queries/ and
matches.csv; for captions, captions.csv. Repeat --preset, --model, --feature or --method to compare them in one table.

\b
Example:
  lookalike eval holidays data/holidays --preset fast --feature da-multi
  lookalike eval matches data/shop --preset fast --preset balanced --report report/
  lookalike eval flowers102 data/flowers102 --preset fast --method carr
"""


@command("eval")
@click.argument("dataset", type=_DatasetName(list(DATASETS)), metavar="DATASET")
@click.argument("folder", type=click.Path())
@_compared_options
@_region_options
@variant_options
@_protocol_options
@single_option("--report", type=click.Path(file_okay=False), help="Write figures, plots and failures into this folder.")
def evaluate(
    collection: "Collection", as_json: bool, dataset: str, folder: str, report: str | None, **given: Any
) -> None:
    from eval.runs import compare

    if given["server"] and not report:
        raise click.UsageError("--server needs --report, the folder for its files.")
    _print_results(compare(_experiments(dataset, given), folder, collection.device, report), as_json)


evaluate.help = _EVAL_HELP


@command()
@click.argument("table", type=click.Choice(TABLES), metavar="TABLE")
@click.argument("data", type=click.Path(exists=True, file_okay=False))
@single_option("--preset", type=click.Choice(choices.PRESET_NAMES), help="For the da- tables [paper].")
@single_option("--network", type=click.Choice(choices.CONVOLUTIONAL_NETWORKS), help="In place of the paper's.")
@_region_options
def reproduce(
    collection: "Collection",
    as_json: bool,
    table: str,
    data: str,
    preset: str | None,
    network: str | None,
    **given: Any,
) -> None:
    """Run every row of a paper's table. DATA has a folder for each benchmark, named as eval names it.

    TABLE is da-table1 to da-table5, a study da-4.1 to da-4.7, or resfeats-table1 to resfeats-table6.

    \b
    Example:
      lookalike reproduce da-table5 data/ --preset fast
    """
    from eval import runs
    from indexer.presets import recipe_for

    if table.startswith("resfeats") and (preset not in (None, "paper") or any(given.values())):
        raise click.UsageError("The ResFeats tables use no preset and no regions: leave those options out.")
    recipe = recipe_for(preset or "paper").vary(**given)
    for result in runs.reproduce(table, data, recipe, network, collection.device):
        _print_results([result], as_json)


COMMANDS = (evaluate, reproduce)
