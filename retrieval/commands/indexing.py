"""index, info, remove, convert and check."""

from typing import TYPE_CHECKING

import click

from indexer.choices import OPTIONAL_FEATURES, PRESET_NAMES
from retrieval.commands.base import command, model_option, preset_option, ray_option
from retrieval.commands.printing import print_json, say, shown, shown_path

if TYPE_CHECKING:
    from indexer.sync.report import IndexReport
    from retrieval.collection import Collection

_FOLDERS_LISTED = 20


def say_problems(report: "IndexReport") -> None:
    for problem in report.failed:
        say(f"Failed: {problem.path}: {problem.reason}")
    for problem in report.damaged:
        say(f"Indexed, but damaged: {problem.path}: {problem.reason}")
    for problem in report.offline:
        say(f"Offline: {problem.path} ({problem.reason}). Any photos known there are kept.")


@command(needs_worker=lambda given: given["paths"] and not given["ray"])
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@preset_option
@model_option
@click.option(
    "--with",
    "optional",
    multiple=True,
    type=click.Choice(OPTIONAL_FEATURES),
    help="Also prepare search by free text, or by the words written in photos.",
)
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip names or paths; remembered until given anew.")
@ray_option
def index(
    collection: "Collection",
    as_json: bool,
    paths: tuple[str, ...],
    preset: str | None,
    model: str | None,
    optional: tuple[str, ...],
    exclude: tuple[str, ...],
    ray: str | None,
) -> None:
    """Add folders or files, and bring them up to date. With no path, refresh every known folder.

    \b
    Example:
      lookalike index ~/Pictures --exclude Screenshots
    """
    report = collection.index(
        paths, preset=preset, model=model, with_features=optional, exclude=exclude or None, ray=ray
    )
    say_problems(report)
    if report.videos:
        say(f"Skipped {report.videos} video{'s' if report.videos > 1 else ''}: only still pictures are indexed.")
    if as_json:
        print_json(report)
    else:
        counts = {name: getattr(report, name) for name in ("added", "updated", "moved", "removed", "unchanged")}
        print(", ".join(f"{count} {name}" for name, count in {**counts, "failed": len(report.failed)}.items()))


@command()
def info(collection: "Collection", as_json: bool) -> None:
    """Show what the collection holds, and which files failed.

    \b
    Example:
      lookalike info --json
    """
    facts = collection.info()
    if as_json:
        return print_json(facts)
    unlisted = len(facts.roots) - _FOLDERS_LISTED
    lines = [
        ("Collection", f"{shown_path(facts.collection)} ({facts.bytes / 1e6:.1f} MB, format {facts.format})"),
        ("Images", f"{facts.images} in {facts.files} files"),
        (
            "Preset",
            ", with ".join(
                [facts.preset or "none yet", *(name for name in facts.features if name in OPTIONAL_FEATURES)]
            ),
        ),
        *([("Model", shown(facts.model))] if facts.model else []),
        *(("Indexed", shown_path(root)) for root in facts.roots[:_FOLDERS_LISTED]),
        *([("Indexed", f"and {unlisted} more, which --json lists")] if unlisted > 0 else []),
        *(("Offline", shown_path(root)) for root in facts.offline),
        *(("Classifier", shown(name)) for name in facts.classifiers),
        *(("Failed", f"{shown_path(problem.path)}: {shown(problem.reason)}") for problem in facts.failed),
        *(("Damaged", f"{shown_path(problem.path)}: {shown(problem.reason)}") for problem in facts.damaged),
    ]
    print("\n".join(f"{title:<11} {text}" for title, text in lines))


@command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
def remove(collection: "Collection", as_json: bool, paths: tuple[str, ...]) -> None:
    """Forget files or folders. No photo is deleted.

    A part of a known folder returns at the next index, unless that is given --exclude.

    \b
    Example:
      lookalike remove /media/old-drive
    """
    removed = collection.remove(paths)
    if as_json:
        print_json({"removed": removed})
    else:
        print(f"{removed} removed")


@command()
@click.argument("preset", type=click.Choice(PRESET_NAMES))
@model_option
@ray_option
def convert(collection: "Collection", as_json: bool, preset: str, model: str | None, ray: str | None) -> None:
    """Change the preset or model, and retrain classifiers. If interrupted, run it again: it resumes.

    \b
    Example:
      lookalike convert best
    """
    converted = collection.convert(preset, model=model, ray=ray)
    if as_json:
        print_json({"preset": preset, "converted": converted})
    else:
        print(f"{converted} converted to {preset}")


@command()
def check(collection: "Collection", as_json: bool) -> None:
    """Verify and repair the collection. Whatever is missing or damaged is rebuilt.

    \b
    Example:
      lookalike check
    """
    report = collection.check()
    if as_json:
        print_json(report)
    else:
        for repair in report.repaired:
            print(f"Repaired: {repair}")
        if report.ok:
            print(f"The collection is sound: {report.images} images")
    for problem in report.problems:
        say(f"Error: {problem}")
    if not report.ok:
        raise click.exceptions.Exit(1)


COMMANDS = (index, info, remove, convert, check)
