"""serve and demo."""

from typing import TYPE_CHECKING

import click

from retrieval.commands.base import command
from retrieval.commands.indexing import say_problems
from retrieval.commands.printing import print_json, say
from retrieval.commands.searching import print_hits

if TYPE_CHECKING:
    from retrieval.collection import Collection


@command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option(
    "--token",
    envvar="LOOKALIKE_TOKEN",
    show_envvar=True,
    help="The secret that visitors must bring, in place of the collection's random one. "
    "Prefer the variable: other users can read a command line.",
)
@click.option("--open", "browse", is_flag=True, help="Open it in the browser.")
def serve(collection: "Collection", as_json: bool, port: int, host: str, token: str | None, browse: bool) -> None:
    """Run the gallery, to browse and search in a browser.

    \b
    Example:
      lookalike serve --open
    """
    collection.serve(host=host, port=port, token=token, browse=browse)


@command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False))
def demo(collection: "Collection", as_json: bool, folder: str | None) -> None:
    """Index FOLDER and search it by its first photo. Without one, use sample photos and a collection of their own.

    \b
    Example:
      lookalike demo ~/Pictures
    """
    from retrieval.demo import first_search

    report, hits, used = first_search(collection, folder)
    say_problems(report)
    if hits:
        say(f"Photos like {hits[0].query}:")
    if as_json:
        for hit in hits:
            print_json(hit)
    else:
        print_hits(collection, hits, None)
    say(f"Next, see them in the gallery: lookalike serve --open{'' if folder else f' --collection {used}'}")


COMMANDS = (serve, demo)
