"""index, info, remove, convert, check and export."""

from typing import TYPE_CHECKING

import click

from indexer.choices import FEATURES, PRESET_NAMES
from retrieval.commands.frame import command, preset_option, ray_option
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


@command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@preset_option
@click.option("--with", "extra", type=click.Choice(["text"]), help="Also prepare search by free text.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip names or paths; remembered until given anew.")
@ray_option
def index(
    collection: "Collection",
    as_json: bool,
    paths: tuple[str, ...],
    preset: str | None,
    extra: str | None,
    exclude: tuple[str, ...],
    ray: str | None,
) -> None:
    """Add folders or files, and bring them up to date. With no path, refresh every known folder.

    \b
    Example:
      lookalike index ~/Pictures --exclude Screenshots
    """
    report = collection.index(paths, preset=preset, with_text=bool(extra), exclude=exclude or None, ray=ray)
    say_problems(report)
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
        ("Preset", f"{facts.preset or 'none yet'}{', with text' if facts.text else ''}"),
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
    print_json({"removed": removed}) if as_json else print(f"{removed} removed")


@command()
@click.argument("preset", type=click.Choice(PRESET_NAMES))
@ray_option
def convert(collection: "Collection", as_json: bool, preset: str, ray: str | None) -> None:
    """Change the preset, and retrain classifiers. If interrupted, run it again: it resumes.

    \b
    Example:
      lookalike convert best
    """
    converted = collection.convert(preset, ray=ray)
    print_json({"preset": preset, "converted": converted}) if as_json else print(f"{converted} converted to {preset}")


@command()
def check(collection: "Collection", as_json: bool) -> None:
    """Verify the collection, and rebuild whatever is missing or damaged.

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


@command()
@click.argument("folder", type=click.Path(file_okay=False), default="lookalike-export")
@click.option("--feature", type=click.Choice(FEATURES), help="The vectors to write [default: the preset's].")
def export(collection: "Collection", as_json: bool, folder: str, feature: str | None) -> None:
    """Write vectors.npy, photos.csv and photos.jsonl into FOLDER, row for row.

    \b
    Example:
      lookalike export vectors/
    """
    import os

    rows, folder = collection.export(folder, feature=feature), os.path.abspath(folder)
    print_json({"rows": rows, "folder": folder}) if as_json else print(f"{rows} rows written to {shown_path(folder)}")
