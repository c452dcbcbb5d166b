"""search and explain."""

import os
import re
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

_FILE_TYPE = re.compile(r"\.[A-Za-z]\w{0,4}$")
# IMG_1234 or DSC01234, without its file type.
_CAMERA_NAME = re.compile(r"\S*[\d_]\S*$")

_image = click.Path(readable=False, allow_dash=True)


def _parse_box(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        x, y, width, height = (round(float(number)) for number in text.strip("[]() ").split(","))
    except (ValueError, OverflowError):
        raise click.BadParameter("write four numbers of pixels, as in 120,80,400,300") from None
    return x, y, width, height


_box_option = click.option("--box", callback=_parse_box, metavar="X,Y,W,H", help="Only this part of the image.")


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
        line = hit.line and shown(hit.line)
        print_row(f"{thumbnail}{hit.score:.3f}", shown_path(hit.path), box_text(hit.box), hit.match, line)


def _are_words(argument: str) -> bool:
    """What has a folder or a file type in it, or is nearly the name of a file here, was meant as a file."""
    if os.path.lexists(argument) or not any(letter.isalpha() for letter in argument):
        return False
    if os.path.dirname(argument) or _FILE_TYPE.search(argument) or _CAMERA_NAME.match(argument):
        return False
    from difflib import get_close_matches

    return not get_close_matches(argument, [os.path.splitext(name)[0] for name in os.listdir()], 1, 0.8)


def _as_words(collection: "Collection", arguments: tuple[str, ...], given: dict[str, Any]) -> bool:
    """Takes arguments that name no file for a search by words, by the best features that the collection has."""
    if not arguments or not all(map(_are_words, arguments)) or given["box"] or given["match"]:
        return False
    if given["text"] is not None or given["concept"] is not None:
        return False
    from retrieval.search.criteria.concept import classes_of

    words = " ".join(arguments)
    if "text" in collection.outline().added_features:
        given["text"] = words
    elif classes_of(words):
        given["concept"] = words
    else:
        raise click.ClickException(
            shown(f"there is no file {words!r}: to search by such words, first run lookalike index --with text")
        )
    say(f"There is no file {words!r}, so this is a search by words.")
    return True


def _say_if_unmatched(query: str | None, hits: "list[Hit]") -> None:
    subject = "" if query in (None, "-") else f" {query}"
    if not hits:
        say(f"Nothing matches{subject}.")
    elif all(hit.match == "similar" for hit in hits):
        say(f"Nothing matches{subject}: these photos only look similar.")


@command(quick_exit=True, needs_worker=lambda given: given["images"] or given["like"], is_query=True)
@click.argument("images", nargs=-1, type=_image)
@click.option("--top", "-n", type=click.IntRange(1), default=10, show_default=True, help="The number of results.")
@click.option("--match", type=click.Choice(("copy", "same")), help="Only copies, or also shots of the same thing.")
@click.option("--min-score", type=click.FloatRange(-1, 1), metavar="S", help="Only hits with at least this score.")
@_box_option
@declared_options(CRITERIA)
@click.option("--like", multiple=True, type=_image, help="More like this image too.")
@click.option("--unlike", multiple=True, type=_image, help="Less like this image.")
@click.option("--feature", type=click.Choice(FEATURES), help="Rank by one descriptor, unverified.")
@click.option("--in", "within", type=click.Path(), help="Index this folder if needed, then search only there.")
@preset_option
@declared_options(FILTERS)
@output_options
def search(
    collection: "Collection",
    as_json: bool,
    images: tuple[str, ...],
    within: str | None,
    preset: str | None,
    null: bool,
    html: str | None,
    pictures: bool | None,
    **given: Any,
) -> None:
    """Find photos like each of IMAGES, or by words. All given criteria apply together.

    A folder stands for the images in it, and - for standard input. Each hit is a copy, the same thing, or only similar.

    \b
    Example:
      lookalike search beach.jpg --top 5
      lookalike search new-photos --in ~/Pictures --match copy
      lookalike search street.jpg --box 120,80,400,300
      lookalike search --concept dog --since 2024
    """
    if not (images or given["like"] or given_among(CRITERIA, given)):
        raise click.UsageError("Give an IMAGE, --text, --concept or --ocr.")
    if (within and given["folder"]) or (preset and not within) or (given["box"] and not images):
        raise click.UsageError("--box needs an IMAGE, --preset needs --in, and --in excludes --folder.")
    if given["match"] and not (images or given["like"]):
        raise click.UsageError("--match needs an IMAGE. Cut a search by words with --min-score.")
    if within:
        say_problems(collection.ensure_indexed(within, preset=preset))
        given["folder"] = within
    if _as_words(collection, images, given):
        images = ()
    queries, given["like"], given["unlike"] = _read_dashes(images, given["like"], given["unlike"])
    results = collection.search_each(queries, **given) if queries else [(None, collection.search(**given))]
    has_headings = len(images) > 1 or any(map(os.path.isdir, images))
    piped = next((query for query in queries if isinstance(query, bytes)), None)
    sections = []
    for query, hits in results:
        if html:
            sections.append((piped if query == "-" else query, hits))
        if as_json:
            for hit in hits:
                print_json(hit)
        elif null:
            print_null_separated(hit.path for hit in hits)
        else:
            if has_headings and hits:
                print(f"# {shown_path(hits[0].query)}")
            print_hits(collection, hits, pictures)
        # Scripts read the verdicts themselves, and need to hear only of a query that gave no line.
        if not hits or not (as_json or null or given["feature"] or has_headings):
            _say_if_unmatched(query, hits)
    if html:
        say(f"Wrote {collection.write_search_sheet(html, sections)}")


@command(quick_exit=True, needs_worker=lambda given: True, is_query=True)
@click.argument("image", type=_image)
@click.argument("other", type=_image, required=False)
@click.option("--top", "-n", type=click.IntRange(1), default=5, show_default=True, help="At most this many lines.")
@_box_option
@click.option("--draw", type=click.Path(dir_okay=False), help="Also draw the boxes into this new picture.")
def explain(
    collection: "Collection",
    as_json: bool,
    image: str,
    other: str | None,
    top: int,
    box: tuple[int, ...] | None,
    draw: str | None,
) -> None:
    """Name what IMAGE shows and where. With OTHER: show where the two match, and name what they share.

    \b
    Example:
      lookalike explain beach.jpg harbour.jpg --draw why.png
    """
    (images,) = _read_dashes((image,) if other is None else (image, other))
    attributes = collection.explain(*images, box=box, top=top)
    for one in attributes:
        if as_json:
            print_json(one)
        else:
            print_row(f"{one.score:.3f}", shown(one.name), box_text(one.box), box_text(one.other_box), one.match)
    if other is not None and not any(one.match for one in attributes):
        say("No region of the two images matches.")
    elif not attributes:
        say("Nothing in the image is recognised surely enough to name it.")
    if draw:
        marks = [(one.name, one.box) for one in attributes]
        other_marks = [(one.name, one.other_box or one.box) for one in attributes]
        collection.draw(*zip(images, (marks, other_marks)), into=draw)
        say(f"Wrote {os.path.abspath(draw)}")


COMMANDS = (search, explain)
