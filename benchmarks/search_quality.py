"""How well searches find what they should.

python -m benchmarks.search_quality --data DATA --work SCRATCH

DATA holds holidays/, ukbench/ and caltech101/.
"""

import io
import random
from argparse import Namespace
from itertools import combinations

import numpy as np
from PIL import Image

from benchmarks.composites import EDITS, load, paste, unseen_caltech
from benchmarks.table import main, row
from eval.datasets.instances import holidays
from eval.experiment import Experiment, indexed
from eval.runs import evaluate
from indexer.boxes import overlaps
from retrieval import PRESETS, Collection, TrainingOptions

# Caltech's folder names that are not the words a person would type.
_WORDS = {"Faces": "face", "car_side": "car", "cougar_body": "cougar", "water_lilly": "water lily"}
# These repeat another class, or are none.
_LEFT_OUT = ("BACKGROUND_Google", "Faces_easy", "cougar_face", "crocodile_head", "flamingo_head")


def jpeg(image: Image.Image, quality: int = 90) -> bytes:
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def standard(arguments: Namespace) -> None:
    for preset, feature, target in (
        ("fast", None, "89"),
        ("fast", "da-multi", "70"),
        ("fast", "da-single", ""),
        ("balanced", None, "96.5"),
    ):
        experiment = Experiment("holidays", PRESETS[preset], options=TrainingOptions(feature))
        row(
            f"Holidays mAP, `{preset}` {feature or ''}",
            evaluate(experiment, arguments.data / "holidays")[0].value,
            target,
        )
    for preset, target in (("fast", ""), ("balanced", "99.6")):
        row(
            f"UKB top-4, `{preset}`",
            evaluate(Experiment("ukb", PRESETS[preset]), arguments.data / "ukbench")[0].value,
            target,
        )


def best(arguments: Namespace) -> None:
    row(
        "Holidays mAP, `best`",
        evaluate(Experiment("holidays", PRESETS["best"]), arguments.data / "holidays")[0].value,
        "97.5",
    )


def edits(arguments: Namespace) -> None:
    data = holidays(arguments.data / "holidays")
    with indexed(data.groups, PRESETS["balanced"], "auto") as collection:
        for name, edit in EDITS.items():
            chance, right = random.Random(0), []
            for query in data.queries:
                (hit,) = collection.search(jpeg(edit(load(query), chance)), top=1)
                # Holidays lists a few files twice, under two groups.
                twins = [one.path for one in collection.search(hit.id, top=1) if one.id == hit.id]
                right.append(any(data.groups[path] == data.groups[query] for path in [hit.path, *twins]))
            row(f"Right scene first, {name}", 100 * float(np.mean(right)), "98")


def boxes(arguments: Namespace) -> None:
    """60 objects, each pasted into 5 of the Holidays scenes; each paste in turn looks for the other four."""
    chance, folder = random.Random(0), arguments.work / "pasted"
    folder.mkdir(exist_ok=True)
    scenes = sorted((arguments.data / "holidays").iterdir())
    classes = [path for path in sorted((arguments.data / "caltech101").iterdir()) if path.name not in _LEFT_OUT]
    chance.shuffle(scenes)
    things, places = [load(chance.choice(unseen_caltech(path))) for path in chance.sample(classes, 60)], {}
    for number, path in enumerate(scenes):
        scene = load(path)
        if number < 300:
            places[str(folder / path.name)] = (number // 5, paste(scene, things[number // 5], 0.1, chance))
        if not (folder / path.name).exists():
            scene.save(folder / path.name, quality=90)
    for preset in ("fast", "balanced"):
        found, overlap = {"box": 0, "whole image": 0, "the object's own photo": 0}, []
        with indexed(map(str, folder.iterdir()), PRESETS[preset], "auto") as collection:
            for query, (thing, box) in list(places.items())[::5]:
                searches = (
                    collection.search(query, box=box),
                    collection.search(query),
                    collection.search(jpeg(things[thing])),
                )
                for name, hits in zip(found, searches):
                    right = [hit for hit in hits if hit.path != query and places.get(hit.path, (None,))[0] == thing]
                    found[name] += len(right)
                    for hit in right:
                        if hit.box:
                            corners = (
                                np.array([hit.box, places[hit.path][1]]).reshape(2, 2, 2).cumsum(axis=1).reshape(2, 4)
                            )
                            overlap.append(overlaps(corners[:1], corners[1:]).item())
        for name, count in found.items():
            row(
                f"Pasted object in the top 10, `{preset}`, by {name}",
                count / 2.4,
                "half the misses" if name == "box" else "",
            )
        row(f"Overlap (IoU) of the returned box, `{preset}`", float(np.mean(overlap)))


def duplicates(arguments: Namespace) -> None:
    """Pairs of files, over UKB and 400 copies made by one to three edits each."""
    chance, folder = random.Random(0), arguments.work / "copies"
    folder.mkdir(exist_ok=True)
    originals = sorted((arguments.data / "ukbench").iterdir())
    origin = {str(path): path for path in originals}
    for number, path in enumerate(chance.choices(originals, k=400)):
        image, scale = load(path), chance.uniform(0.25, 1.3)
        for name in chance.sample(["resize", "quarter turn", "mirror image", "none"], chance.randint(1, 3)):
            if name == "resize":
                image = image.resize(
                    (round(image.width * scale), round(image.height * scale)), chance.choice((1, 2, 3))
                )
            image = EDITS[name](image, chance) if name in EDITS else image
        image.save(copy := folder / f"{number}.{chance.choice(('jpg', 'jpg', 'webp'))}", quality=chance.randint(25, 95))
        origin[str(copy)] = path
    true = {pair for pair in combinations(sorted(origin), 2) if origin[pair[0]] == origin[pair[1]]}
    with indexed(origin, PRESETS["fast"], "auto") as collection:
        found = {pair for group in collection.duplicates() for pair in combinations(sorted(group.paths), 2)}
    row("`duplicates` precision", 100 * len(found & true) / len(found), "99")
    row("`duplicates` recall", 100 * len(found & true) / len(true), "98")


def words(arguments: Namespace) -> None:
    """Precision in the top 10 among 20 images of each class."""
    classes = [path for path in sorted((arguments.data / "caltech101").iterdir()) if path.name not in _LEFT_OUT]
    precisions: dict[str, list[float]] = {"text": [], "concept": []}
    with Collection(arguments.work / "words") as collection:
        collection.index(
            [path for folder in classes for path in unseen_caltech(folder)[:20]], preset="fast", with_text=True
        )
        for folder in classes:
            word = _WORDS.get(folder.name, folder.name).replace("_", " ").lower()
            searches = {"text": collection.search(text=word)}
            if folder.name in IN_IMAGENET:
                searches["concept"] = collection.search(concept=word)
            for name, hits in searches.items():
                precisions[name].append(float(np.mean([f"/{folder.name}/" in hit.path for hit in hits])))
    for (name, values), target in zip(precisions.items(), ("90", "85")):
        row(f"Caltech-101 names as `--{name}`, {len(values)} classes", 100 * float(np.mean(values)), target)


# The classes that ImageNet has, by name or as kinds of it.
IN_IMAGENET = [
    "Leopards",
    "accordion",
    "airplanes",
    "ant",
    "barrel",
    "beaver",
    "binocular",
    "butterfly",
    "camera",
    "cannon",
    "car_side",
    "cellphone",
    "chair",
    "cougar_body",
    "crab",
    "crayfish",
    "crocodile",
    "cup",
    "dalmatian",
    "dragonfly",
    "electric_guitar",
    "elephant",
    "flamingo",
    "grand_piano",
    "lamp",
    "laptop",
    "llama",
    "lobster",
    "nautilus",
    "panda",
    "pizza",
    "platypus",
    "revolver",
    "rooster",
    "saxophone",
    "schooner",
    "scorpion",
    "soccer_ball",
    "starfish",
    "strawberry",
    "tick",
    "trilobite",
    "umbrella",
    "watch",
]

if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (standard, best, edits, boxes, duplicates, words)}, "data")
