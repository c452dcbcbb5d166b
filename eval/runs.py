"""Runs one benchmark, several settings side by side, or every row of a paper's table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from eval import tables
from eval.classification import score_classification, write_server_files
from eval.datasets.dataset import ClassificationDataset, RankingDataset
from eval.datasets.registry import ALIASES
from eval.experiment import Experiment, Outcome, Result
from eval.plan import Plan, plan_of
from eval.ranking import score_ranking
from eval.report import check_report, write_report
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.presets import Recipe
from indexer.progress import log


def _run(plan: Plan, root: Path, device: str, report: Path | None) -> Outcome:
    dataset = plan.dataset
    if isinstance(dataset, RankingDataset):
        return score_ranking(plan, dataset, dataset.read(root, **plan.protocol), device, illustrate=bool(report))
    if not isinstance(dataset, ClassificationDataset):
        from eval.recall import score_recall  # It loads OpenCV.

        return score_recall(plan, dataset.read(root, **plan.protocol))
    split = dataset.read(root, **plan.protocol)
    if split.withheld:
        write_server_files(plan, split, device, report or Path())
        return Outcome([])
    return score_classification(plan, dataset, split, device, report)


def _named(results: list[Result], plan: Plan) -> list[Result]:
    """With their setting, and the published figure beside the first metric."""
    results = [replace(result, method=plan.variant, setting=plan.setting) for result in results]
    published = plan.published()
    if published and results:
        features = f"{published.network}, {published.regions} crops" if published.regions else published.network
        results[0] = replace(results[0], paper=published.value, paper_setting=f"{published.method}; {features}")
    return results


def _report_folder(report: StrPath, plans: Sequence[Plan], root: Path) -> Path:
    folder = Path(report).expanduser().resolve()
    for data in (root, *(plan.protocol.get("joint") for plan in plans)):
        if data and folder.is_relative_to(data):
            raise LookalikeError(f"nothing is written into the benchmark's folder: put the report outside {data}")
    check_report(folder)
    return folder


def compare(
    experiments: Sequence[Experiment], folder: StrPath, device: str = "auto", report: StrPath | None = None
) -> list[Result]:
    """Several experiments on the benchmark in `folder`, with one report. The plots of each go into run-1 and so on."""
    plans = [plan_of(experiment) for experiment in experiments]
    root = Path(folder).expanduser().resolve()
    target = _report_folder(report, plans, root) if report else None
    outcomes = []
    for number, plan in enumerate(plans, 1):
        own_folder = target / f"run-{number}" if target and len(plans) > 1 else target
        outcome = _run(plan, root, device, own_folder)
        if outcome.results:
            outcomes.append(replace(outcome, results=_named(outcome.results, plan)))
    if target and outcomes:
        write_report(target, outcomes)
    return [result for outcome in outcomes for result in outcome.results]


def evaluate(
    experiment: Experiment, folder: StrPath, device: str = "auto", report: StrPath | None = None
) -> list[Result]:
    """`folder` holds the benchmark, unpacked or as its archives. Plots and figures are written into `report`."""
    return compare([experiment], folder, device, report)


def _folder_of(dataset: str, data: Path) -> Path:
    dataset = "voc2007" if dataset == "proposals" else dataset
    for name in [dataset, *(alias for alias, meaning in ALIASES.items() if meaning == dataset)]:
        if (data / name).exists():
            return data / name
    raise LookalikeError(f"{data} has no folder {dataset}")


def reproduce(
    table: str, data: StrPath, recipe: Recipe, network: str | None = None, device: str = "auto"
) -> Iterator[Result]:
    """`data` has a folder for each benchmark. A row that cannot run is named, and the others go on."""
    rows_done = 0
    for number, experiment in enumerate(tables.rows_of(table, recipe, network), 1):
        try:
            if experiment.joint:
                experiment = replace(experiment, joint=_folder_of(experiment.joint.name, Path(data)))
            results = evaluate(experiment, _folder_of(experiment.dataset, Path(data)), device)
        except LookalikeError as error:
            log.warning("Skipped row %d, on %s: %s", number, experiment.dataset, error)
            continue
        rows_done += 1
        yield from results
    if not rows_done:
        raise LookalikeError(f"no row of {table} could run")
