"""Seeded test pictures made from benchmark photos."""

import random
from pathlib import Path

from PIL import Image

from indexer.boxes import Box
from training.photos import CALTECH_TRAINING_IMAGES


def load(path: Path | str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def unseen_caltech(folder: Path) -> list[Path]:
    """A class's images that no shipped array has learned from."""
    return sorted(folder.iterdir())[CALTECH_TRAINING_IMAGES:]


def paste(
    scene: Image.Image, thing: Image.Image, share: float, chance: random.Random, within: Box | None = None
) -> Box:
    """Pastes the thing at a share of the scene's area, somewhere within a box."""
    left, top, room_across, room_down = within or (0, 0, *scene.size)
    scale = (share * scene.width * scene.height / (thing.width * thing.height)) ** 0.5
    scale = min(scale, room_across / thing.width, room_down / thing.height)
    width, height = int(thing.width * scale), int(thing.height * scale)
    x, y = left + chance.randint(0, room_across - width), top + chance.randint(0, room_down - height)
    scene.paste(thing.resize((width, height)), (x, y))
    return x, y, width, height


def write_voc(root: Path, splits: dict[str, list[tuple[Image.Image, list[tuple[str, Box]]]]]) -> None:
    """Images with their named boxes, in the layout of PASCAL VOC."""
    for name in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (root / name).mkdir(parents=True, exist_ok=True)
    classes = {name for images in splits.values() for _, things in images for name, _ in things}
    for split, images in splits.items():
        for number, (image, things) in enumerate(images):
            image.save(root / f"JPEGImages/{split}{number}.jpg", quality=90)
            objects = "".join(
                f"<object><name>{name}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
                f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox></object>"
                for name, (x, y, width, height) in things
            )
            size = f"<size><width>{image.width}</width><height>{image.height}</height></size>"
            (root / f"Annotations/{split}{number}.xml").write_text(f"<annotation>{size}{objects}</annotation>")
        for name in classes:
            lines = (f"{split}{at} {1 if name in dict(things) else -1}\n" for at, (_, things) in enumerate(images))
            (root / f"ImageSets/Main/{name}_{split}.txt").write_text("".join(lines))
