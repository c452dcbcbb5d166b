"""duplicates."""

from typing import TYPE_CHECKING

import click

from retrieval.commands.base import command, output_options
from retrieval.commands.printing import print_json, print_null_separated, print_row, say, shown_path

if TYPE_CHECKING:
    from retrieval.collection import Collection


@command()
@click.option("--scenes", is_flag=True, help="Also group different shots of one scene.")
@output_options
def duplicates(
    collection: "Collection", as_json: bool, scenes: bool, null: bool, html: str | None, pictures: bool | None
) -> None:
    """List groups of copies, best copy first. Nothing is deleted.

    \b
    Example:
      lookalike duplicates --html copies.html
    """
    from retrieval.commands.inline_pictures import inline_pictures

    groups = collection.duplicates(scenes=scenes)
    for group in groups:
        if as_json:
            print_json(group)
        elif null:
            print_null_separated(group.paths)
        else:
            for one, thumbnail in zip(group.pictures, inline_pictures(collection, group.paths, pictures)):
                print_row(f"{thumbnail}{one.width}x{one.height}", f"{one.size / 1000:.0f} kB", shown_path(one.path))
            print()
    say(f"Groups found: {len(groups)}")
    if html:
        say(f"Wrote {collection.write_duplicates_sheet(html, groups)}")


COMMANDS = (duplicates,)
