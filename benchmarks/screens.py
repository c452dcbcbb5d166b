"""Drawn screenshots, and receipts laid on photos: further pictures that the quick test for text must let through."""

import random
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

_SCREENS = [(1080, 2340), (1170, 2532), (750, 1334), (1366, 768), (1920, 1080), (2880, 1800)]
_WORDS = "order invoice meeting Friday total 12.50 settings message from Anna delivery arrives tomorrow at 14:30 thanks"


def screenshot(chance: random.Random, photos: Sequence[Path]) -> Image.Image:
    """A light or dark screen with 2 to 30 lines. A third show a photo, and a sixth have one as their wallpaper."""
    size = chance.choice(_SCREENS)
    paper, ink = chance.choice([("white", "black"), ("#f2f2f7", "#555555"), ("#121212", "#dddddd")])
    screen = Image.new("RGB", size, paper)
    photo = Image.open(chance.choice(photos)).convert("RGB")
    layout = chance.choice(["plain", "plain", "plain", "photo", "photo", "wallpaper"])
    if layout == "photo":
        screen.paste(ImageOps.fit(photo, (size[0], size[1] // 2)), (0, size[1] // 2))
    elif layout == "wallpaper":
        screen.paste(ImageOps.fit(photo, size))
    is_phone = size[0] < size[1]
    height = size[0] // (chance.randint(24, 32) if is_phone else chance.randint(90, 130))
    font = ImageFont.load_default(height)
    drawing = ImageDraw.Draw(screen)
    for line in range(chance.randint(2, 30)):
        text = " ".join(chance.choices(_WORDS.split(), k=chance.randint(2, 7)))
        corner = (2 * height, (2 + 2 * line) * height)
        left, top, right, bottom = drawing.textbbox(corner, text, font)
        drawing.rounded_rectangle((left - height, top - height // 3, right + height, bottom + height // 3), 9, paper)
        drawing.text(corner, text, ink, font)
    return screen


def photographed(chance: random.Random, receipt: Path, photos: Sequence[Path]) -> Image.Image:
    """The receipt, tinted and tilted, over 70 to 95% of the height of another photo."""
    scene = ImageOps.fit(Image.open(chance.choice(photos)).convert("RGB"), (1200, 1600))
    tint = chance.choice(["#f4f4f0", "#e8dcc0", "#c8ccd4"])
    paper = ImageOps.colorize(Image.open(receipt).convert("L"), "black", tint).convert("RGBA")
    paper = ImageOps.contain(paper, (1150, round(scene.height * chance.uniform(0.7, 0.95))))
    paper = paper.rotate(chance.uniform(-8, 8), Image.Resampling.BICUBIC, expand=True)
    scene.paste(paper, ((scene.width - paper.width) // 2, (scene.height - paper.height) // 2), paper)
    return scene
