"""Lists the ImageNet classes that each English noun covers.

python -m training.concepts WORDNET

WORDNET is the folder with WordNet 3.0's data.noun and index.noun, as in Debian's wordnet-base.
"""

import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from timm.data import ImageNetInfo

from indexer.models.learned import FOLDER

# Everyday words whose WordNet sense lies beside the ImageNet classes, not above them.
EVERYDAY = {
    "beach": ["seashore", "sandbar"],
    "sea": ["seashore", "sandbar", "promontory", "breakwater"],
    "lake": ["lakeside"],
    "mountain": ["alp", "volcano"],
    "puppy": ["dog"],
    "kitten": ["domestic cat"],
    "bike": ["bicycle", "moped"],
    "motorbike": ["moped", "motor scooter"],
    "motorcycle": ["moped", "motor scooter"],
    "boat": ["boat", "sailing vessel"],
    "car": ["automobile"],
    "plane": ["airplane", "warplane"],
    "airplane": ["airplane", "warplane"],
    "train": ["bullet train", "locomotive", "freight car", "passenger car"],
    "rooster": ["cock"],
    "chicken": ["cock", "hen"],
    "people": ["person"],
    "food": ["food", "solid food"],
    "cup": ["cup", "coffee mug"],
    "sheep": ["ram", "bighorn"],
    "pig": ["swine"],
    "cow": ["ox"],
    "flower": ["daisy", "yellow lady's slipper", "rapeseed"],
    "phone": ["telephone"],
    "watch": ["digital watch", "stopwatch"],
}


def records(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if not line.startswith(" ")]


def main(wordnet: Path) -> None:
    parents = {
        fields[0]: [target for pointer, target in pairwise(fields[: fields.index("|")]) if pointer == "@"]
        for fields in records(wordnet / "data.noun")
    }
    info, kinds = ImageNetInfo("imagenet-1k"), defaultdict(set)
    for number, synset in enumerate(info.label_names()):
        above = [synset[1:]]
        while above:
            kinds[above[-1]].add(number)
            above += parents[above.pop()]
    words = {}
    for fields in records(wordnet / "index.noun"):
        # Senses are listed by frequency: "cat" is the pet before it is a lion.
        if covered := next((kinds[sense] for sense in fields[-int(fields[2]) :] if sense in kinds), None):
            words[fields[0].replace("_", " ").replace("-", " ")] = covered
    names = [description.split(", ")[0] for description in info.label_descriptions()]
    for number, name in enumerate(names):
        word = name.lower().replace("-", " ")
        words[word] = words.get(word, set()) | {number}
    words |= {word: set().union(*(words[meaning] for meaning in meanings)) for word, meanings in EVERYDAY.items()}
    vocabulary = {"names": names, "words": {word: sorted(classes) for word, classes in sorted(words.items())}}
    (FOLDER / "concepts.json").write_text(json.dumps(vocabulary, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
