"""Runs one benchmark, or every row of a paper's table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from eval import tables
from eval.classification import score_classification
from eval.datasets import classes, corals, instances, voc
from eval.datasets.layout import Split
from eval.experiment import Experiment, Result
from eval.names import ALIASES, DATASETS, TABLES
from eval.ranking import score_ranking
from indexer.choices import MAP_METHODS, check_choice
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.presets import Recipe
from indexer.progress import log

_RANKED = {"holidays": instances.holidays, "ukb": instances.ukb}


def _split(experiment: Experiment, root: Path) -> Split:
    name, seed = experiment.dataset, experiment.options.seed
    if name.startswith("voc"):
        return voc.voc(name, root, experiment.joint, experiment.server)
    if name.startswith("caltech"):
        return classes.caltech(name, root, experiment.per_class, seed)
    if name == "mlc":
        return corals.mlc(root, experiment.patch, seed)
    return classes.flowers(root) if name == "flowers102" else classes.mit67(root)


def _setting(experiment: Experiment) -> str:
    recipe, options = experiment.recipe, experiment.options
    if experiment.dataset == "proposals":
        return recipe.regions
    if experiment.dataset in _RANKED:
        return f"{recipe.name}, {options.feature or recipe.default_feature}"
    if experiment.method in MAP_METHODS:
        return f"{options.network} {options.stage} {experiment.method}"
    return ", ".join(map(str, filter(None, (recipe.name, experiment.method, options.feature, options.refine_layer))))


def evaluate(
    experiment: Experiment, folder: StrPath, device: str = "auto", report: StrPath | None = None
) -> list[Result]:
    """`folder` holds the benchmark, unpacked or as its archives. Plots and figures are written into `report`."""
    check_choice("benchmark", experiment.dataset, DATASETS)
    root, target = Path(folder).expanduser().resolve(), Path(report).resolve() if report else None
    if target:
        if target.is_relative_to(root):
            raise LookalikeError(f"nothing is written into the benchmark's folder: put the report outside {root}")
        target.mkdir(parents=True, exist_ok=True)
    if reader := _RANKED.get(experiment.dataset):
        results = [score_ranking(experiment, reader(root, experiment.limit), device)]
    elif experiment.dataset == "proposals":
        from eval.recall import score_recall

        results = score_recall(experiment, voc.object_boxes(root))
    else:
        results = score_classification(experiment, _split(experiment, root), device, target)
    row = tables.closest_published(experiment)
    results = [
        replace(
            result,
            setting=_setting(experiment),
            paper=row.paper if row else None,
            paper_setting=row.title if row else None,
        )
        for result in results
    ]
    if target and results:
        from eval.report import write_report

        write_report(target, results, plots=experiment.dataset not in (*_RANKED, "proposals"))
    return results


def _folder_of(dataset: str, data: Path) -> Path | None:
    dataset = "voc2007" if dataset == "proposals" else dataset
    names = [dataset, *(alias for alias, name in ALIASES.items() if name == dataset)]
    return next((data / name for name in names if (data / name).exists()), None)


def reproduce(
    table: str, data: StrPath, recipe: Recipe, network: str | None = None, device: str = "auto"
) -> Iterator[Result]:
    """`data` has a folder for each benchmark. A row that cannot run is named, and the others go on."""
    check_choice("table", table, TABLES)
    rows, done = (tables.deep_attribute_tables(recipe) | tables.resfeats_tables())[table], 0
    for title, experiment, paper in rows:
        try:
            if not (folder := _folder_of(experiment.dataset, Path(data))):
                raise LookalikeError(f"{data} has no folder {experiment.dataset}")
            if experiment.joint:
                other = "voc2012" if experiment.dataset == "voc2007" else "voc2007"
                experiment = replace(experiment, joint=_folder_of(other, Path(data)) or Path(data, other))
            if network and table.startswith("resfeats"):
                experiment = replace(experiment, options=msgspec.structs.replace(experiment.options, network=network))
            results = evaluate(experiment, folder, device)
        except LookalikeError as error:
            log.warning("Skipped %s on %s: %s", title, experiment.dataset, error)
            continue
        done += 1
        yield from (replace(result, paper=paper, paper_setting=title) for result in results)
    if not done:
        raise LookalikeError(f"no row of {table} could run")
