"""How well searches find what they should, and whether their verdicts are right.

python -m benchmarks.search_quality --data DATA --work SCRATCH

DATA holds holidays/, ukbench/, products/, night/, streets/, voc2012/, receipts/ and caltech101/.
A row with two figures gives first the even queries, on which the weights were fitted, then the odd ones.
"""

import random
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.composites import load, paste, unseen_caltech
from benchmarks.edits import EDITS, EVERYDAY_EDITS, jpeg
from benchmarks.table import main, row
from eval.datasets import holidays, matches, ukb
from eval.experiment import Experiment, indexed
from eval.metrics import trapezoid_precision
from eval.runs import evaluate
from indexer.boxes import Box, overlaps
from retrieval import PRESETS, Collection, TrainingOptions
from retrieval.search.criteria.concept import classes_of, vocabulary
from retrieval.search.results import Hit

# Caltech's folder names that are not the words a person would type.
_WORDS = {"Faces": "face", "car_side": "car", "cougar_body": "cougar", "water_lilly": "water lily"}
# These repeat another class, or are none.
_LEFT_OUT = ("BACKGROUND_Google", "Faces_easy", "cougar_face", "crocodile_head", "flamingo_head")
_EDITED_PHOTOS = 100
_VOC = "voc2012/VOCdevkit/VOC2012"
# The words for each VOC class that ImageNet has.
_VOC_CLASSES = {
    **{name: [name] for name in ("bicycle", "bird", "bottle", "bus", "car", "cat", "chair", "cow", "dog", "horse")},
    **{name: [name] for name in ("person", "sheep", "sofa", "train")},
    "aeroplane": ["airplane"],
    "boat": ["boat", "ship"],
    "diningtable": ["dining table"],
    "motorbike": ["motorcycle"],
    "tvmonitor": ["television", "monitor"],
}


def halves_row(measure: str, values: Sequence[float], target: str = "", keys: Sequence[int] | None = None) -> None:
    """In percent. The parity of its key, or else of its position, puts a query into a half."""
    parities = np.array(range(len(values)) if keys is None else keys) % 2
    row(measure, "; ".join(f"{100 * np.mean(np.array(values)[parities == half]):.1f}" for half in (0, 1)), target)


def _scene_of(path: str) -> int:
    return int(Path(path).stem) // 100


def _files(folder: Path) -> list[str]:
    return sorted(map(str, folder.iterdir()))


def same_thing(arguments: Namespace) -> None:
    for name, target in (("products", "90"), ("night", "95"), ("streets", "48")):
        data = matches.read(arguments.data / name)
        with indexed(data.database, PRESETS["balanced"], "auto") as collection:
            firsts = [hits[0] for hits in collection.search_many([query.subject for query in data.queries], top=1)]
        is_right = np.array([hit.path in query.matches for hit, query in zip(firsts, data.queries)])
        is_called = np.array([hit.match != "similar" for hit in firsts])
        halves_row(f"Match first, `{name}`", is_right.tolist(), target)
        halves_row("... and called `same`", (is_right & is_called).tolist())
        halves_row("A wrong first hit called `same`", (~is_right & is_called).tolist())


def standard(arguments: Namespace) -> None:
    data = holidays.read(arguments.data / "holidays")
    scenes = [_scene_of(query.subject) for query in data.queries]
    with indexed(data.database, PRESETS["balanced"], "auto") as collection:
        rankings = list(collection.search_many([query.subject for query in data.queries], top=len(data.database)))
    precisions = []
    is_called = []
    for query, hits in zip(data.queries, rankings):
        ranks = np.flatnonzero([hit.path in query.matches for hit in hits])
        precisions.append(trapezoid_precision(ranks, len(query.matches)))
        is_called.append(ranks[0] == 0 and hits[0].match != "similar")
    halves_row("Holidays mAP", precisions, "97.8", scenes)
    halves_row("Holidays: first hit right and called `same` or `copy`", is_called, "90", scenes)
    halves_row("Holidays: first hit called `copy`", [hits[0].match == "copy" for hits in rankings], "", scenes)

    data = ukb.read(arguments.data / "ukbench")
    with indexed(data.database, PRESETS["balanced"], "auto") as collection:
        rankings = list(collection.search_many([query.subject for query in data.queries], top=3))
    shares = [(1 + sum(hit.path in query.matches for hit in hits)) / 4 for query, hits in zip(data.queries, rankings)]
    halves_row("UKB top-4", shares, "99.75", [number // 4 for number in range(len(shares))])


def other_presets(arguments: Namespace) -> None:
    for preset, feature in (("fast", None), ("fast", "da-multi"), ("best", None)):
        experiment = Experiment("holidays", PRESETS[preset], options=TrainingOptions(feature))
        row(f"Holidays mAP, `{preset}` {feature or ''}", evaluate(experiment, arguments.data / "holidays")[0].value)
    row("UKB top-4, `fast`", evaluate(Experiment("ukb", PRESETS["fast"]), arguments.data / "ukbench")[0].value)


def _holidays_and_voc(data: Path, preset: str = "balanced") -> Collection:
    return indexed(_files(data / "holidays") + _files(data / _VOC / "JPEGImages"), PRESETS[preset], "auto")


def absent(arguments: Namespace) -> None:
    """Each VOC photo asks among Holidays and all other VOC photos. Its own file is left out, as in any search."""
    for preset in ("balanced", "fast"):
        with _holidays_and_voc(arguments.data, preset) as collection:
            firsts = [hits[0] for hits in collection.search_many(arguments.data / _VOC / "JPEGImages", top=1)]
        halves_row(f"Absent photos called `copy` or `same`, `{preset}`", [hit.score > 0.5 for hit in firsts], "1")
        row("Their best score, median", float(np.median([hit.score for hit in firsts])))


def edits(arguments: Namespace) -> None:
    """Edited Holidays queries ask for their originals."""
    originals = [query.subject for query in holidays.read(arguments.data / "holidays").queries][:_EDITED_PHOTOS]
    scenes = [_scene_of(path) for path in originals]
    everyday: list[bool] = []
    with _holidays_and_voc(arguments.data) as collection:
        for name, edit in EDITS.items():
            chance = random.Random(1)
            edited = [jpeg(edit(load(path), chance), chance.randint(60, 90)) for path in originals]
            found = collection.search_many(edited, match="copy")
            is_found = [path in [hit.path for hit in hits] for path, hits in zip(originals, found)]
            halves_row(f"Called `copy`: {name}", is_found, "", scenes)
            everyday += is_found if name in EVERYDAY_EDITS else []
    halves_row("Called `copy`: the first six together", everyday, "97", scenes * len(EVERYDAY_EDITS))


def receipts(arguments: Namespace) -> None:
    scans = _files(arguments.data / "receipts/scans")
    with indexed(scans, PRESETS["balanced"], "auto") as collection:
        found = collection.search_many(scans, match="copy")
        # The part holds a few files twice.
        wrong = [hit for hits in found for hit in hits if Path(hit.path).read_bytes() != Path(hit.query).read_bytes()]
        row("Different receipts called `copy`", str(len(wrong)), "0")
        halved = [jpeg(load(path).reduce(2), 70) for path in scans]
        found = collection.search_many(halved, match="copy")
        halves_row(
            "Receipts at half size called `copy`",
            [path in [hit.path for hit in hits] for path, hits in zip(scans, found)],
        )


def names(arguments: Namespace) -> None:
    """Of the names that `explain` shows for VOC photos and that belong to a VOC class: is the class in the photo?"""
    class_of: dict[str, str] = {}
    for label, words in _VOC_CLASSES.items():
        members = [vocabulary()["names"][number] for word in words for number in classes_of(word)]
        class_of |= dict.fromkeys([*words, *members], label)
    right = []
    photos = []
    is_named = []
    with _holidays_and_voc(arguments.data) as collection:
        for number, path in enumerate(_files(arguments.data / _VOC / "JPEGImages")):
            annotation = ElementTree.parse(arguments.data / _VOC / f"Annotations/{Path(path).stem}.xml")
            present = {element.text for element in annotation.findall("object/name")}
            shown = [attribute.name for attribute in collection.explain(path)]
            labels = [class_of[name] for name in shown if name in class_of]
            right += [label in present for label in labels]
            photos += [number] * len(labels)
            is_named.append(bool(shown))
    halves_row(f"Shown names of a VOC class that are right, of {len(right)}", right, "85", photos)
    halves_row("Photos that get a name", is_named)


def _overlap(first: Box, second: Box) -> float:
    corners = np.array([first, second]).reshape(2, 2, 2).cumsum(axis=1).reshape(2, 4)
    return overlaps(corners[:1], corners[1:]).item()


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
        right: list[Hit] = []
        wrong: list[Hit] = []
        with indexed(_files(folder), PRESETS[preset], "auto") as collection:
            for query, (thing, box) in list(places.items())[::5]:
                for hit in collection.search(query, box=box):
                    (right if hit.path in places and places[hit.path][0] == thing else wrong).append(hit)
        pastes = 4 * len(things)
        row(f"Pasted object in the top 10 by box, `{preset}`", 100 * len(right) / pastes)
        row("... and called `same` or `copy`", 100 * sum(hit.match != "similar" for hit in right) / pastes)
        row("Other hits called so", 100 * float(np.mean([hit.match != "similar" for hit in wrong])))
        row(
            "Overlap (IoU) of the box",
            float(np.mean([_overlap(hit.box, places[hit.path][1]) for hit in right if hit.box])),
        )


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
    sections = (same_thing, standard, absent, edits, receipts, names, boxes, other_presets, words)
    main(__doc__, {section.__name__: section for section in sections}, "data")
