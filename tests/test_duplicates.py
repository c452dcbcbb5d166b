import shutil

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from tests.photos import names, photo


def test_duplicates_group_copies_and_not_other_shots(indexed, photos):
    cup = photo("coffee")
    cup.resize((1200, 800)).save(photos / "large.png")
    cup.reduce(3).save(photos / "small.jpg", quality=40)
    cup.rotate(90, expand=True).save(photos / "turned.webp")
    ImageOps.mirror(cup).save(photos / "mirrored.jpg")
    shutil.copy(photos / "rocket.jpg", photos / "rocket copy.jpg")
    cup.crop((25, 15, 595, 395)).save(photos / "other shot.jpg")
    for number, colour in enumerate(("white", "black", "red")):
        Image.new("RGB", (99, 99), colour).save(photos / f"blank{number}.png")
    for number in range(2):
        page = Image.new("RGB", (600, 800), "white")
        words = np.random.default_rng(number).choice(["a", "word", "longer", "elephantine"], (30, 9))
        ImageDraw.Draw(page).multiline_text((40, 40), "\n".join(map(" ".join, words)), "black", font_size=18)
        page.save(photos / f"page{number}.png")
    indexed.index()
    edited, exact = indexed.duplicates()
    assert (exact.kind, names(exact.pictures)) == ("exact", ["rocket", "rocket copy"])
    assert (names(edited.pictures)[0], names(edited.pictures)[-1]) == ("large", "small")
    assert set(names(edited.pictures)) == {"large", "coffee", "small", "turned", "mirrored"}
    scenes = [set(names(group.pictures)) for group in indexed.duplicates(scenes=True) if group.kind == "scene"]
    assert {"motorcycle_left", "motorcycle_right"} in scenes
    assert any({"coffee", "other shot"} <= group for group in scenes)
