"""search and explain."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from indexer.choices import FEATURES
from retrieval.commands.base import command, declared_options, output_options, preset_option
from retrieval.commands.indexing import say_problems
from retrieval.commands.printing import box_text, print_json, print_null_separated, print_row, say, shown, shown_path
from retrieval.filters.registry import FILTERS
from retrieval.options import given_among
from retrieval.search.criteria.registry import CRITERIA

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.search.results import Hit

MAX_STDIN_BYTES = 512 << 20

_image = click.Path(readable=False, allow_dash=True)


def _parse_box(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        x, y, width, height = (round(float(number)) for number in text.strip("[]() ").split(","))
    except (ValueError, OverflowError):
        raise click.BadParameter("write four numbers of pixels, as in 120,80,400,300") from None
    return x, y, width, height


def _read_dashes(*groups: tuple[str, ...]) -> list[list[str | bytes]]:
    """The name - stands for the image on standard input."""
    data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1) if any("-" in group for group in groups) else b""
    if len(data) > MAX_STDIN_BYTES:
        raise click.ClickException(f"standard input is larger than the limit of {MAX_STDIN_BYTES >> 20} MB")
    return [[data if name == "-" else name for name in group] for group in groups]


def print_hits(collection: "Collection", hits: "list[Hit]", pictures: bool | None) -> None:
    thumbnails: Any = [""] * len(hits)
    if pictures or sys.stdout.isatty():
        from retrieval.commands.inline_pictures import inline_pictures

        thumbnails = inline_pictures(collection, [hit.path for hit in hits], pictures)
    for hit, thumbnail in zip(hits, thumbnails):
        print_row(f"{thumbnail}{hit.score:.3f}", shown_path(hit.path), box_text(hit.box), hit.line and shown(hit.line))


@command(quick_exit=True, needs_worker=lambda given: given["images"] or given["like"])
@click.argument("images", nargs=-1, type=_image)
@click.option("--top", "-n", type=click.IntRange(1), default=10, show_default=True, help="The number of results.")
@click.option("--box", callback=_parse_box, metavar="X,Y,W,H", help="Search for this part of the image.")
@declared_options(CRITERIA)
@click.option("--like", multiple=True, type=_image, help="More like this image too.")
@click.option("--unlike", multiple=True, type=_image, help="Less like this image.")
@click.option("--feature", type=click.Choice(FEATURES), help="Rank by one descriptor [default: the best].")
@click.option("--in", "within", type=click.Path(), help="Index this folder if needed, then search only there.")
@preset_option
@declared_options(FILTERS)
@output_options
def search(collection: "Collection", as_json: bool, images: tuple[str, ...], **given: Any) -> None:
    """Find photos like each of IMAGES (- reads standard input), or by words. All given criteria apply together.

    \b
    Example:
      lookalike search beach.jpg --top 5
      lookalike search --concept dog --since 2024
      lookalike search street.jpg --box 120,80,400,300
    """
    null, html, pictures, within, preset = map(given.pop, ("null", "html", "pictures", "within", "preset"))
    if not (images or given["like"] or given_among(CRITERIA, given)):
        raise click.UsageError("Give an IMAGE, --text or --concept.")
    if (within and given["folder"]) or (preset and not within) or (given["box"] and not images):
        raise click.UsageError("--box needs an IMAGE, --preset needs --in, and --in excludes --folder.")
    queries, given["like"], given["unlike"] = _read_dashes(images, given["like"], given["unlike"])
    if within:
        say_problems(collection.ensure_indexed(within, preset=preset))
        given["folder"] = within
    sections = []
    for image in queries or [None]:  # type: ignore[list-item]
        hits = collection.search(image, **given)
        sections.append((image, hits))
        if as_json:
            for hit in hits:
                print_json(hit)
        elif null:
            print_null_separated(hit.path for hit in hits)
        else:
            if len(queries) > 1 and hits:
                print(f"# {shown_path(hits[0].query)}")
            print_hits(collection, hits, pictures)
        if not hits:
            say("No other photo matches.")
    if html:
        say(f"Wrote {collection.write_search_sheet(html, sections)}")


@command(quick_exit=True, needs_worker=lambda given: True)
@click.argument("image", type=_image)
@click.argument("other", type=_image, required=False)
@click.option("--top", "-n", type=click.IntRange(1), default=5, show_default=True, help="At most this many attributes.")
@click.option("--draw", type=click.Path(dir_okay=False), help="Also draw the boxes into this new picture.")
def explain(collection: "Collection", as_json: bool, image: str, other: str | None, top: int, draw: str | None) -> None:
    """Name what IMAGE shows and where, or what it shares with OTHER.

    \b
    Example:
      lookalike explain beach.jpg harbour.jpg --draw why.png
    """
    (images,) = _read_dashes((image,) if other is None else (image, other))
    attributes = collection.explain(*images, top=top)
    for one in attributes:
        print_json(one) if as_json else print_row(
            f"{one.score:.3f}", shown(one.name), box_text(one.box), box_text(one.other_box)
        )
    if draw:
        marks = [
            [(one.name, one.box) for one in attributes],
            [(one.name, one.other_box or one.box) for one in attributes],
        ]
        collection.draw(*zip(images, marks), into=draw)
        say(f"Wrote {os.path.abspath(draw)}")


COMMANDS = (search, explain)
