"""Seeded pictures that only look like copies of each other, and the re-savings that make true copies."""

import io
import random
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

_WORDS = [
    "paper",
    "coffee",
    "garden",
    "winter",
    "harbour",
    "train",
    "yellow",
    "market",
    "letter",
    "bridge",
    "of",
    "the",
]
_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BOX)
_QUARTER_TURNS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


def _words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(_WORDS, k=count))


def invoice(seed: int, number: str) -> Image.Image:
    """An A4 page at 150 dpi. The seed chooses the wording, so two numbers of one seed differ in nothing else."""
    chance = random.Random(seed)
    font = ImageFont.load_default(chance.choice((16, 20, 24)))
    page = Image.new("RGB", (1240, 1754), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 1240, 180), (25, 55, 120))
    pen.text((90, 60), "INVOICE", "white", font_size=64)
    pen.text((90, 260), f"No. {number}", "black", font)
    for top in range(560, 1120, 70):
        pen.line((90, top, 1150, top), (190, 190, 190), 2)
        pen.text((100, top + 20), _words(chance, 4), "black", font)
        pen.text((1140, top + 20), f"{chance.uniform(1, 999):.2f}", "black", font, "ra")
    return page


def screenshot(seed: int, number: str) -> Image.Image:
    """A phone's screen after a bank transfer."""
    chance = random.Random(seed)
    screen = Image.new("RGB", (1080, 2340), "white")
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 1080, 330), (0, 110, 90))
    pen.text((60, 200), "Transfer sent", "white", font_size=56)
    pen.text((540, 760), f"{chance.uniform(1, 999):.2f}", "black", anchor="mm", font_size=90)
    ink = chance.choice(("black", "grey"))
    for top, value in ((1000, _words(chance, 2)), (1130, number), (1260, _words(chance, 2))):
        pen.text((60, top), _words(chance, 1), "grey", font_size=36)
        pen.text((1020, top), value, ink, anchor="ra", font_size=36)
    return screen


def stamped(photo: Image.Image, number: str) -> Image.Image:
    """The photo with a small outlined caption."""
    result = photo.copy()
    size = max(18, photo.height // 24)
    corner = (size, photo.height - 2 * size)
    ImageDraw.Draw(result).text(corner, number, "white", font_size=size, stroke_width=1, stroke_fill="black")
    return result


def numbers_one_digit_apart(chance: random.Random) -> tuple[str, str]:
    digits = chance.choices("0123456789", k=6)
    first = "".join(digits)
    place = chance.randrange(len(digits))
    digits[place] = chance.choice([digit for digit in "0123456789" if digit != digits[place]])
    return first, "".join(digits)


def _next_frame(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A hand-held burst: the view moves by a pixel or two."""
    shift = (1, 0, chance.uniform(1, 2), 0, 1, chance.uniform(-1, 1))
    moved = photo.transform(photo.size, Image.Transform.AFFINE, shift, Image.Resampling.BICUBIC)
    result = photo.copy()
    result.paste(moved.crop((3, 3, photo.width - 3, photo.height - 3)), (3, 3))
    return result


def _with_a_bird(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A burst from a tripod: only one small thing changes."""
    side = max(6, photo.width // 80)
    left = chance.randrange(photo.width - side)
    top = chance.randrange(photo.height - side)
    spot = photo.crop((left, top, left + side, top + side))
    result = photo.copy()
    result.paste(spot.point(lambda level: level + 60 if level < 128 else level - 60), (left, top))
    return result


# Each makes another picture of a photo.
VARIATIONS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "black and white": lambda photo, chance: photo.convert("L").convert("RGB"),
    "brighter": lambda photo, chance: ImageEnhance.Brightness(photo).enhance(1.1),
    "hand-held burst": _next_frame,
    "tripod burst": _with_a_bird,
}


def saved(image: Image.Image, kind: str, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality, compress_level=1, method=0)
    return buffer.getvalue()


def scaled(image: Image.Image, scale: float, chance: random.Random) -> Image.Image:
    size = (round(image.width * scale), round(image.height * scale))
    return image.resize(size, chance.choice(_FILTERS))


def _chat_sized(image: Image.Image, chance: random.Random) -> bytes:
    return saved(scaled(image, chance.uniform(0.3, 0.8), chance), "JPEG", chance.randint(50, 85))


def _recompressed(image: Image.Image, chance: random.Random) -> bytes:
    return saved(image, chance.choice(("JPEG", "JPEG", "WEBP")), chance.randint(30, 90))


def _turned(image: Image.Image, chance: random.Random) -> bytes:
    resave = chance.choice((_chat_sized, _recompressed))
    return resave(image.transpose(chance.choice(_QUARTER_TURNS)), chance)


def _mirrored(image: Image.Image, chance: random.Random) -> bytes:
    resave = chance.choice((_chat_sized, _recompressed))
    return resave(ImageOps.mirror(image), chance)


def _upscaled(image: Image.Image, chance: random.Random) -> bytes:
    size = (round(image.width * (scale := chance.uniform(1.25, 2))), round(image.height * scale))
    return saved(image.resize(size, chance.choice(_FILTERS[:3])), "JPEG", chance.randint(80, 95))


# Each makes the bytes of a file that holds the same picture, and no more.
COPIES: dict[str, Callable[[Image.Image, random.Random], bytes]] = {
    "chat-sized": _chat_sized,
    "recompressed": _recompressed,
    "turned": _turned,
    "mirrored": _mirrored,
    "upscaled": _upscaled,
}
