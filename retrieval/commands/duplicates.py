"""duplicates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from retrieval.commands.base import command, output_options
from retrieval.commands.printing import print_json, print_null_separated, print_row, say, shown_path

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.duplicates.results import DuplicateGroup


@command()
@click.argument("folders", nargs=-1, type=click.Path(readable=False))
@click.option("--extras", is_flag=True, help="Print only the files that can go with nothing lost. So does -0.")
@click.option("--scenes", is_flag=True, help="Group shots and edits of one scene instead. These have no extras.")
@output_options
def duplicates(
    collection: "Collection",
    as_json: bool,
    folders: tuple[str, ...],
    extras: bool,
    scenes: bool,
    null: bool,
    html: str | None,
    pictures: bool | None,
) -> None:
    """List groups of copies, the keeper first. Without FOLDERS, it looks everywhere. Nothing is deleted.

    \b
    Example:
      lookalike duplicates ~/Pictures --html copies.html
    """
    groups = collection.duplicates(folders, scenes=scenes)
    for group in groups:
        if as_json:
            print_json(group)
        elif null:
            print_null_separated(group.extras)
        elif extras:
            for path in group.extras:
                print(shown_path(path))
        else:
            _print_group(collection, group, pictures)
    say(f"Scenes: {len(groups)}. A scene has no extras." if scenes else _summary(groups))
    if html:
        say(f"Wrote {collection.write_duplicates_sheet(html, groups)}")


def _print_group(collection: "Collection", group: "DuplicateGroup", pictures: bool | None) -> None:
    from retrieval.commands.inline_pictures import inline_pictures

    for picture, thumbnail in zip(group.pictures, inline_pictures(collection, group.paths, pictures)):
        role, reason = group.role_of(picture.path)
        print(thumbnail, end="")
        size = f"{picture.size / 1000:.0f} kB"
        print_row(role, f"{picture.width}x{picture.height}", size, shown_path(picture.path), reason)
    print()


def _summary(groups: "Sequence[DuplicateGroup]") -> str:
    if not groups:
        return "There are no duplicates."
    extras = sum(len(group.extras) for group in groups)
    spare = sum(group.spare_bytes for group in groups)
    rounded = f"{spare / 1e9:.1f} GB" if spare >= 1e9 else f"{spare / 1e6:.1f} MB"
    return f"Groups: {len(groups)}. Extras: {extras}. Deleting them frees {spare} bytes ({rounded})."


COMMANDS = (duplicates,)
