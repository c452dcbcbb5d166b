"""score and export."""

import os
from typing import TYPE_CHECKING

import click

from indexer.choices import FEATURES
from retrieval.commands.base import command
from retrieval.commands.classifying import LABELS_HELP
from retrieval.commands.printing import print_json, print_row, say, shown, shown_path

if TYPE_CHECKING:
    from retrieval.classify.results import Score
    from retrieval.collection import Collection

_SHOWN_CONFUSIONS = 10


def _print_score(result: "Score") -> None:
    print(f"{shown(result.name)}: {result.images} images, {len(result.mistakes)} mistakes, {result.unsure} unsure")
    for name, value in result.figures().items():
        print(f"  {name.replace('_', ' ')}: {value:.1f}%")
    print()
    print_row("images", "recall", "precis.", "AP", "class")
    for one in result.classes:
        precision = "-" if one.precision is None else f"{one.precision:.1f}"
        print_row(one.images, f"{one.recall:.1f}", precision, f"{one.average_precision:.1f}", shown(one.label))
    if result.confusions:
        print("\nThe commonest confusions:")
    for confusion in result.confusions[:_SHOWN_CONFUSIONS]:
        print_row(confusion.images, shown(f"{confusion.label} taken for {confusion.predicted}"))


@command()
@click.argument("name")
@click.option("--labels", required=True, type=click.Path(), help=LABELS_HELP)
@click.option("--report", type=click.Path(file_okay=False), help="Write plots and the mistakes into this folder.")
def score(collection: "Collection", as_json: bool, name: str, labels: str, report: str | None) -> None:
    """Measure the classifier NAME on labelled images. Use images that it was not trained on.

    \b
    Example:
      lookalike score pets --labels ~/held-out --report pets-report
    """
    result = collection.score(name, labels, report=report)
    if as_json:
        print_json({field: value for field, value in vars(result).items() if value is not None})
    else:
        _print_score(result)
    if report:
        say(f"Wrote {os.path.abspath(os.path.join(report, 'index.html'))}")


@command()
@click.argument("folder", type=click.Path(file_okay=False), default="lookalike-export")
@click.option("--feature", type=click.Choice((*FEATURES, "text")), help="The vectors to write [default: the preset's].")
def export(collection: "Collection", as_json: bool, folder: str, feature: str | None) -> None:
    """Write the photos' vectors into FOLDER. The rows of vectors.npy, photos.csv and photos.jsonl correspond.

    \b
    Example:
      lookalike export vectors/
    """
    rows = collection.export(folder, feature=feature)
    folder = os.path.abspath(folder)
    if as_json:
        print_json({"rows": rows, "folder": folder})
    else:
        print(f"{rows} rows written to {shown_path(folder)}")


COMMANDS = (score, export)
