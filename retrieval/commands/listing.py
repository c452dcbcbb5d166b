"""list."""

from typing import TYPE_CHECKING, Any

import click

from retrieval.commands.base import command, declared_options
from retrieval.commands.printing import print_json, print_null_separated, print_row, say, shown_path
from retrieval.filters.registry import FILTERS

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.pictures import Picture


@command("list", quick_exit=True)
@declared_options(FILTERS)
@click.option("--top", "-n", type=click.IntRange(1), help="Only this many of the newest [default: all].")
@click.option("--null", "-0", is_flag=True, help="Print only paths, ended by NUL, for xargs -0.")
def list_photos(collection: "Collection", as_json: bool, top: int | None, null: bool, **filters: Any) -> None:
    """List photos by date, place or name. The newest come first.

    \b
    Example:
      lookalike list --place arezzo --month October
      lookalike list --name screenshot --since 2024
    """
    pictures = collection.list(top=top, **filters)
    if as_json:
        for picture in pictures:
            print_json(picture)
    elif null:
        print_null_separated(picture.path for picture in pictures)
    else:
        for picture in pictures:
            print_row(_when(picture), shown_path(picture.path), picture.place)
    if not pictures:
        say(_why_nothing(collection, filters["place"]))


def _when(picture: "Picture") -> str:
    return " ".join(filter(None, [picture.taken, picture.time])) or "undated"


def _why_nothing(collection: "Collection", place: str | None) -> str:
    from difflib import get_close_matches

    if not place or collection.list(top=1, place=place):
        return "No photo passes the filters."
    names = list(dict.fromkeys(known.name for known in collection.places()))
    if not names:
        return "No photo has a known place. If some hold a position, lookalike index reads it."
    suggestions = get_close_matches(place.title(), names) or names[:5]
    return f"No photo was taken in {place}. Known places include {', '.join(suggestions)}."


COMMANDS = (list_photos,)
