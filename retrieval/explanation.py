"""Names what an image shows, or what two images share, and where."""

from indexer.arrays import Array, largest
from indexer.features.attributes import unpack_strengths
from indexer.features.boxes import Box, in_pixels, telling_regions
from indexer.presets import Recipe
from retrieval.results import Attribute
from retrieval.search.concepts import vocabulary
from retrieval.subject import Subject

_FAINTEST = 0.02


def _boxes(recipe: Recipe, subject: Subject, classes: Array) -> list[Box]:
    regions = subject.regions(recipe)
    chosen = telling_regions(regions.codes("fc3")[0][:, classes].T, regions.boxes[0])
    return [in_pixels(box, subject.width, subject.height) for box in regions.shown_box(0, chosen)]


def explain(recipe: Recipe, subject: Subject, other: Subject | None, top: int) -> list[Attribute]:
    subjects = [subject, other] if other else [subject]
    strengths = unpack_strengths([one.parts["attributes"] for one in subjects]).prod(axis=0) ** (1 / len(subjects))
    classes = largest(strengths, top)
    classes = classes[: max(1, int((strengths[classes] >= _FAINTEST).sum()))]
    return [
        Attribute(vocabulary()["names"][number], round(float(strengths[number]), 4), *places)
        for number, *places in zip(classes, *(_boxes(recipe, one, classes) for one in subjects))
    ]
