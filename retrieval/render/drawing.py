"""Draws named boxes into pictures."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from indexer.boxes import Box
from indexer.store.store import Store
from retrieval.images import ImageInput, open_photo

_COLOURS = ("#ffd23f", "#4cc9f0", "#ff7096", "#80ed99", "#ff9f45", "#c8a2ff")
_SIDE = 900
_GAP = 12


def _marked(store: Store, image: ImageInput, marks: Sequence[tuple[str, Box]]) -> Image.Image:
    canvas, facts = open_photo(store, image, _SIDE)
    scale, pen, font = canvas.width / facts.width, ImageDraw.Draw(canvas), ImageFont.load_default(15)
    colours = _COLOURS * len(marks)
    taken: list[tuple[float, float, float, float]] = []
    for (_, (x, y, width, height)), colour in reversed(list(zip(marks, colours))):  # The first ends on top.
        pen.rectangle((x * scale, y * scale, (x + width) * scale, (y + height) * scale), outline=colour, width=3)
    for (name, (x, y, _, _)), colour in zip(marks, colours):
        name = name.encode(errors="replace").decode().replace("\n", " ")
        length = pen.textlength(name, font) + 8
        left, top = max(0, min(x * scale, canvas.width - length)), y * scale
        while any(left < other[2] and other[0] < left + length and abs(top - other[1]) < 20 for other in taken):
            top += 20
        taken.append((left, top, left + length, top + 20))
        pen.rectangle(taken[-1], fill=colour)
        pen.text((left + 4, top + 1), name, "black", font)
    return canvas


def draw(store: Store, panels: Sequence[tuple[ImageInput, Sequence[tuple[str, Box]]]]) -> Image.Image:
    """The images side by side. The nth box has the same colour in each."""
    drawn = [_marked(store, image, marks) for image, marks in panels]
    sheet = Image.new("RGB", (sum(one.width + _GAP for one in drawn) - _GAP, max(one.height for one in drawn)), "white")
    left = 0
    for one in drawn:
        sheet.paste(one, (left, 0))
        left += one.width + _GAP
    return sheet
