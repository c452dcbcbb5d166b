"""Names what an image shows, or what two images share, and where."""

from indexer.arrays import Array, largest
from indexer.boxes import Box, in_pixels, telling_regions
from indexer.features.attributes import Attributes
from indexer.features.descriptor import Descriptor
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.regions import RegionCodes, Regions
from retrieval.describer import DescribedImage
from retrieval.search.criteria.concept import vocabulary
from retrieval.search.results import Attribute

_FAINTEST = 0.02


def _boxes(features: FeatureSet, image: DescribedImage, classes: Array) -> list[Box]:
    regions = Regions(
        features.recipe, [image[features[Descriptor]]], [image[features[RegionCodes]]], [image[features[Orientation]]]
    )
    chosen = telling_regions(regions.codes("fc3")[0][:, classes].T, regions.boxes[0])
    return [in_pixels(box, image.width, image.height) for box in regions.shown_box(0, chosen)]


def explain(features: FeatureSet, image: DescribedImage, other: DescribedImage | None, top: int) -> list[Attribute]:
    images = [image, other] if other else [image]
    attributes = features[Attributes]
    strengths = attributes.decode([one[attributes] for one in images]).prod(axis=0) ** (1 / len(images))
    classes = largest(strengths, top)
    classes = classes[: max(1, int((strengths[classes] >= _FAINTEST).sum()))]
    return [
        Attribute(vocabulary()["names"][number], round(float(strengths[number]), 4), *places)
        for number, *places in zip(classes, *(_boxes(features, one, classes) for one in images))
    ]
