"""search, explain and duplicates."""

import sys
from typing import TYPE_CHECKING, Any

import click

from indexer.choices import FEATURES
from retrieval.commands.frame import command, options, preset_option
from retrieval.commands.printing import box_text, print_json, print_null_separated, print_row, say, shown, shown_path
from retrieval.commands.upkeep import say_problems

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.results import Hit

MAX_STDIN_BYTES = 512 << 20

_image = click.Path(readable=False, allow_dash=True)
_output_options = options(
    click.option("--null", "-0", is_flag=True, help="Print only paths, ended by NUL, for xargs -0."),
    click.option("--html", type=click.Path(dir_okay=False), help="Also write a self-contained contact sheet."),
    click.option("--pictures/--no-pictures", default=None, help="Thumbnails [default: where the terminal shows them]."),
)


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
        print_row(f"{thumbnail}{hit.score:.3f}", shown_path(hit.path), box_text(hit.box))


@command()
@click.argument("images", nargs=-1, type=_image)
@click.option("--top", "-n", type=click.IntRange(1), default=10, show_default=True, help="The number of results.")
@click.option("--box", callback=_parse_box, metavar="X,Y,W,H", help="Search for this part of the image.")
@click.option("--text", metavar="WORDS", help="Free text; needs index --with text.")
@click.option("--concept", metavar="NAME", help="A kind of thing, such as dog or boat.")
@click.option("--like", multiple=True, type=_image, help="More like this image too.")
@click.option("--unlike", multiple=True, type=_image, help="Less like this image.")
@click.option("--feature", type=click.Choice(FEATURES), help="Rank by one descriptor [default: the best].")
@click.option("--in", "within", type=click.Path(), help="Index this folder if needed, then search only there.")
@preset_option
@click.option("--folder", type=click.Path(readable=False), help="Only photos already indexed under this folder.")
@click.option("--since", metavar="DATE", help="Only photos taken in or after 2024, 2024-06 or 2024-06-30.")
@click.option("--until", metavar="DATE", help="Only photos taken in or before such a date.")
@click.option("--label", metavar="[CLASSIFIER=]LABEL", help="Only photos that a classifier gives this label.")
@_output_options
def search(collection: "Collection", as_json: bool, images: tuple[str, ...], **given: Any) -> None:
    """Find photos like each of IMAGES (- reads standard input), or by words. All given criteria apply together.

    \b
    Example:
      lookalike search beach.jpg --top 5
      lookalike search --concept dog --since 2024
      lookalike search street.jpg --box 120,80,400,300
    """
    null, html, pictures, within, preset = map(given.pop, ("null", "html", "pictures", "within", "preset"))
    if not (images or given["like"] or given["text"] is not None or given["concept"] is not None):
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
        from retrieval.contact_sheet import search_sheet

        say(f"Wrote {search_sheet(collection, html, sections)}")


@command()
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
        from retrieval.outputs import save_picture

        marks = [
            [(one.name, one.box) for one in attributes],
            [(one.name, one.other_box or one.box) for one in attributes],
        ]
        say(f"Wrote {save_picture(collection.session, collection.draw(*zip(images, marks)), draw)}")


@command()
@click.option("--scenes", is_flag=True, help="Also group different shots of one scene.")
@_output_options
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
        from retrieval.contact_sheet import duplicates_sheet

        say(f"Wrote {duplicates_sheet(collection, html, groups)}")
