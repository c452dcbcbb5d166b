"""Names what a picture shows, by its deep attributes, but only where the name is likely to be right."""

from functools import cache
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.boxes import areas, overlaps, telling_regions, turned
from indexer.features.descriptor import Descriptor
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.regions import RegionCodes, Regions
from retrieval.describer import DescribedImage
from retrieval.search.criteria.concept import vocabulary

LIKELY = 0.5
# The network is often sure of a dog and unsure of its breed. Then the everyday word stands in.
_KINDS = (
    *("dog", "cat", "bird", "fish", "sheep", "monkey", "bear", "snake", "lizard", "turtle", "frog", "insect", "spider"),
    *("car", "bus", "truck", "train", "boat", "ship", "airplane", "bicycle", "motorcycle"),
    *("bottle", "chair", "computer", "guitar", "piano", "clock", "fruit", "vegetable", "flower"),
    *("mountain", "beach", "bridge"),
)
# A region belongs to a part of the picture if this much of it lies there.
_INSIDE = 0.7


class Name(NamedTuple):
    text: str
    probability: float
    # In each of the images, as fractions of it as it is shown.
    boxes: list[Array]


@cache
def _names_and_members() -> tuple[list[str], Array]:
    """ImageNet's classes followed by the kinds, and [classes, kinds]: which classes each kind covers."""
    classes = vocabulary()["names"]
    members = np.zeros((len(classes), len(_KINDS)), np.float32)
    for column, kind in enumerate(_KINDS):
        members[vocabulary()["words"][kind], column] = 1
    return [*classes, *_KINDS], members


class _Evidence:
    """What the regions in one part of a picture show."""

    def __init__(self, features: FeatureSet, image: DescribedImage, area: Array) -> None:
        descriptor, codes, orientation = (image[features[kind]] for kind in (Descriptor, RegionCodes, Orientation))
        regions = Regions(features.recipe, [descriptor], [codes], [orientation])
        boxes = turned(regions.boxes[0], -regions.turns[0])
        overlap = overlaps(boxes, area[None])[:, 0]
        shared_area = overlap * (areas(boxes) + areas(area)) / (1 + overlap)
        is_used = (shared_area >= _INSIDE * areas(boxes)) | (overlap == overlap.max())
        of_classes = regions.codes("softmax", temperature=1)[0][is_used]
        self._boxes = boxes[is_used]
        self._of_regions = np.hstack([of_classes, of_classes @ _names_and_members()[1]])
        # One small region is confident and often wrong, so a name needs the vote of most of the area.
        self.probabilities = np.average(self._of_regions, axis=0, weights=areas(self._boxes))

    def box(self, name: int) -> Array:
        return self._boxes[telling_regions(self._of_regions[:, name], self._boxes)]


def likely_names(features: FeatureSet, parts: list[tuple[DescribedImage, Array]]) -> list[Name]:
    """What all the given parts of images show, the surest first."""
    texts, members = _names_and_members()
    evidence = [_Evidence(features, image, area) for image, area in parts]
    probabilities = np.min([one.probabilities for one in evidence], axis=0)
    is_likely = probabilities >= LIKELY
    classes = len(members)
    is_likely[classes:] &= is_likely[:classes] @ members == 0
    numbers = sorted(np.flatnonzero(is_likely).tolist(), key=lambda number: -probabilities[number])
    return [Name(texts[at], min(float(probabilities[at]), 1), [one.box(at) for one in evidence]) for at in numbers]
