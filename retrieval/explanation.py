"""Names what an image shows, or what two images share, and where."""

import numpy as np

from indexer.arrays import Array, largest
from indexer.features.attributes import unpack_strengths
from indexer.features.boxes import Box, areas, in_pixels
from indexer.presets import Recipe
from retrieval.results import Attribute
from retrieval.search.concepts import vocabulary
from retrieval.subject import Subject

_FAINTEST = 0.01


def _boxes(recipe: Recipe, subject: Subject, classes: Array) -> list[Box]:
    """Of the regions that show a class nearly as surely as any, the one of middling size: a lone cell is seldom all of it."""
    regions = subject.regions(recipe)
    chances, sizes = regions.codes("softmax", temperature=1)[0], areas(regions.boxes[0])
    found = []
    for column in chances[:, classes].T:
        sure = np.flatnonzero(column >= 0.9 * column.max())
        chosen = sure[np.argsort(sizes[sure], kind="stable")[len(sure) // 2]]
        found.append(in_pixels(regions.shown_box(0, chosen), subject.width, subject.height))
    return found


def explain(recipe: Recipe, subject: Subject, other: Subject | None, top: int) -> list[Attribute]:
    subjects = [subject, other] if other else [subject]
    strengths = unpack_strengths([one.parts["attributes"] for one in subjects]).prod(axis=0) ** (1 / len(subjects))
    classes = largest(strengths, top)
    classes = classes[: max(1, int((strengths[classes] >= _FAINTEST).sum()))]
    return [
        Attribute(vocabulary()["names"][number], round(float(strengths[number]), 4), *places)
        for number, *places in zip(classes, *(_boxes(recipe, one, classes) for one in subjects))
    ]
