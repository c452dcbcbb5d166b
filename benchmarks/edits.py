"""Seeded edits of a photo, of the kinds that a search should still call a copy."""

import io
import random
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Edit = Callable[[Image.Image, random.Random], Image.Image]

_WORDS = ("summer", "holiday", "studio", "photo", "look", "at", "this", "wonderful", "day", "sample", "share")


def jpeg(image: Image.Image, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _phrase(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(_WORDS, k=words))


def watermarked(image: Image.Image, chance: random.Random) -> Image.Image:
    """One to three large, translucent lines of text."""
    layer = Image.new("RGBA", image.size)
    font = ImageFont.load_default(image.width * chance.uniform(0.07, 0.14))
    for _ in range(chance.randint(1, 3)):
        corner = (image.width * chance.uniform(0, 0.3), image.height * chance.uniform(0.05, 0.85))
        ImageDraw.Draw(layer).text(corner, _phrase(chance, 3).upper(), (255, 255, 255, chance.randint(120, 255)), font)
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def letterboxed(image: Image.Image, chance: random.Random) -> Image.Image:
    side = max(image.size)
    width, height = chance.choice(((1, 1), (16 / 9, 1), (1, 16 / 9), (1.3, 1.3)))
    canvas = Image.new("RGB", (round(side * width), round(side * height)), chance.choice(("black", "white")))
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return canvas


def in_a_post(image: Image.Image, chance: random.Random) -> Image.Image:
    """A phone's screenshot: a title bar, a name, the photo, and comments."""
    width = round(image.width * chance.uniform(1, 1.3))
    height = max(round(width * chance.uniform(1.3, 2.1)), round(image.height * 1.4))
    paper, ink = chance.choice((("white", "black"), ("#15202b", "white"), ("#f0f2f5", "#333333")))
    post = Image.new("RGB", (width, height), paper)
    pen = ImageDraw.Draw(post)
    line = width // 14
    font = ImageFont.load_default(0.6 * line)
    pen.rectangle((0, 0, width, line), chance.choice(("#1877f2", "#222222", "#e1306c")))
    pen.ellipse((0.3 * line, 1.3 * line, 1.3 * line, 2.3 * line), "#aa8866")
    pen.text((1.6 * line, 1.4 * line), _phrase(chance, 2), ink, font)
    top = round(3 * line + chance.uniform(0, 0.4) * max(height - image.height - 3 * line, 0))
    post.paste(image, ((width - image.width) // 2, top))
    for y in range(top + image.height + line // 2, height, line)[:6]:
        pen.text((0.4 * line, y), _phrase(chance, chance.randint(3, 7)), ink, font)
    return post


def grey(image: Image.Image, chance: random.Random) -> Image.Image:
    return ImageOps.grayscale(image).convert("RGB")


def squashed_and_brightened(image: Image.Image, chance: random.Random) -> Image.Image:
    squashed = image.resize((image.width, round(image.height * chance.uniform(0.55, 0.8))))
    return ImageEnhance.Brightness(squashed).enhance(chance.uniform(1.2, 1.6))


def tilted_and_cropped(image: Image.Image, chance: random.Random) -> Image.Image:
    tilted = image.rotate(chance.choice((-1, 1)) * chance.uniform(3, 15), Image.Resampling.BICUBIC)
    margin = chance.uniform(0.1, 0.2)
    return tilted.crop(
        (margin * image.width, margin * image.height, (1 - margin) * image.width, (1 - margin) * image.height)
    )


def cut_out(image: Image.Image, chance: random.Random) -> Image.Image:
    left = chance.uniform(0, 0.6) * image.width
    top = chance.uniform(0, 0.6) * image.height
    return image.crop((left, top, left + 0.4 * image.width, top + 0.4 * image.height))


EVERYDAY_EDITS: dict[str, Edit] = {
    "watermarked": watermarked,
    "letterboxed": letterboxed,
    "pasted into a post": in_a_post,
    "grey": grey,
    "squashed and brightened": squashed_and_brightened,
    "tilted and cropped": tilted_and_cropped,
}
EDITS: dict[str, Edit] = {
    **EVERYDAY_EDITS,
    "cut-out": cut_out,
    "quarter turn": lambda image, chance: image.rotate(chance.choice((90, 270)), expand=True),
    "mirror image": lambda image, chance: ImageOps.mirror(image),
    "third-size copy": lambda image, chance: image.resize((image.width // 3, image.height // 3)),
}
