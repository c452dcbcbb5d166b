"""audit and clusters."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from retrieval.commands.base import command, preset_option
from retrieval.commands.printing import print_json, print_row, say, shown, shown_path

if TYPE_CHECKING:
    from retrieval.collection import Collection

_folders_argument = click.argument("folders", nargs=-1, type=click.Path(readable=False))
_html_option = click.option("--html", type=click.Path(dir_okay=False), help="Also write a self-contained page.")


@command(needs_worker=lambda given: given["folders"] or given["labels"] or given["against"])
@_folders_argument
@click.option("--labels", type=click.Path(readable=False), help="Class folders or a table, to find wrong labels.")
@click.option("--against", type=click.Path(readable=False), multiple=True, help="Another set, to find leaks from it.")
@preset_option
@_html_option
def audit(
    collection: "Collection",
    as_json: bool,
    folders: tuple[str, ...],
    labels: str | None,
    against: tuple[str, ...],
    preset: str | None,
    html: str | None,
) -> None:
    """List what is wrong with a data set. It finds wrong labels, outliers, leaks and duplicates, the surest first.

    \b
    Example:
      lookalike audit train --labels train --against test --html audit.html
    """
    findings = collection.audit(folders, labels=labels, against=against, preset=preset)
    for finding in findings:
        if as_json:
            print_json({name: value for name, value in vars(finding).items() if value is not None})
        else:
            note = shown(finding.relabelling) if finding.problem == "label" else shown_path(finding.other or "")
            print_row(finding.problem, f"{finding.score:.3f}", shown_path(finding.path), note)
    counts = Counter(finding.problem for finding in findings)
    summary = [
        f"Suspected labels: {counts['label']}." if labels else "Labels were not checked: give --labels.",
        f"Outliers: {counts['outlier']}.",
        f"Leaks: {counts['leak']}." if against else "Leaks were not checked: give --against.",
        f"Duplicates: {counts['duplicate']}.",
    ]
    say(" ".join(summary))
    if html:
        say(f"Wrote {collection.write_audit_sheet(html, findings)}")


@command(needs_worker=lambda given: given["folders"])
@_folders_argument
@click.option("--count", type=click.IntRange(min=1), help="How many [default: the number that separates best].")
@preset_option
@_html_option
def clusters(
    collection: "Collection",
    as_json: bool,
    folders: tuple[str, ...],
    count: int | None,
    preset: str | None,
    html: str | None,
) -> None:
    """Group images by what they show. The most typical of each group comes first.

    \b
    Example:
      lookalike clusters unsorted --count 20 --html clusters.html
    """
    found = collection.clusters(folders, count=count, preset=preset)
    for number, cluster in enumerate(found, 1):
        if as_json:
            print_json(cluster)
        else:
            for path in cluster.paths:
                print_row(number, cluster.name or "-", shown_path(path))
    say(f"Clusters: {len(found)}")
    if html:
        say(f"Wrote {collection.write_clusters_sheet(html, found)}")


COMMANDS = (audit, clusters)
