"""export."""

import os
from typing import TYPE_CHECKING

import click

from indexer.choices import FEATURES
from retrieval.commands.base import command
from retrieval.commands.printing import print_json, shown_path

if TYPE_CHECKING:
    from retrieval.collection import Collection


@command()
@click.argument("folder", type=click.Path(file_okay=False), default="lookalike-export")
@click.option("--feature", type=click.Choice(FEATURES), help="The vectors to write [default: the preset's].")
def export(collection: "Collection", as_json: bool, folder: str, feature: str | None) -> None:
    """Write vectors.npy, photos.csv and photos.jsonl into FOLDER, row for row.

    \b
    Example:
      lookalike export vectors/
    """
    rows, folder = collection.export(folder, feature=feature), os.path.abspath(folder)
    print_json({"rows": rows, "folder": folder}) if as_json else print(f"{rows} rows written to {shown_path(folder)}")


COMMANDS = (export,)
