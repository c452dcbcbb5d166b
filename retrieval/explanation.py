"""Shows where two images match, and names what an image shows or what two share."""

from collections.abc import Sequence

from indexer.arrays import Array, largest
from indexer.boxes import Box, in_pixels, telling_regions
from indexer.features.attributes import Attributes
from indexer.features.descriptor import Descriptor
from indexer.features.orientation import Orientation
from indexer.features.regions import RegionCodes, Regions
from indexer.store.store import Store
from retrieval.describer import DescribedImage, Describer
from retrieval.images import Located
from retrieval.search.criteria.concept import vocabulary
from retrieval.search.results import Attribute
from retrieval.search.subjects import Subject, Subjects
from retrieval.verification.pairs import verify
from retrieval.verification.parts import Part, PartComparison
from retrieval.verification.verdicts import Verdict

MATCHING_REGION = "matching region"
_FAINTEST = 0.3


def _in_pixels(box: Array, image: DescribedImage) -> Box:
    return in_pixels(box, image.width, image.height)


def _verify_part(part: Part, other: Subject) -> Verdict:
    comparison = PartComparison(part, other.appearance)
    comparison.look_closer()
    return comparison.verdict()


class Explainer:
    def __init__(self, store: Store, describer: Describer) -> None:
        self._features = store.features_or_default()
        self._subjects = Subjects(store, describer, self._features)

    def explain(
        self, place: Located, other_place: Located | None, box: Sequence[int] | None, top: int
    ) -> list[Attribute]:
        subject = self._subjects.one(place)
        part = None if box is None else self._subjects.part(subject, box)[0]
        if other_place is None:
            return self._attributes([subject.image], top)
        other = self._subjects.one(other_place)
        verdict = _verify_part(part, other) if part else verify(subject.appearance, other.appearance)
        regions = []
        if verdict.box is not None and verdict.other_box is not None:
            boxes = _in_pixels(verdict.box, subject.image), _in_pixels(verdict.other_box, other.image)
            regions.append(Attribute(MATCHING_REGION, round(verdict.score, 4), *boxes, verdict.match))
        return (regions + self._attributes([subject.image, other.image], top))[:top]

    def _boxes(self, image: DescribedImage, classes: Array) -> list[Box]:
        features = self._features
        blobs = ([image[features[kind]]] for kind in (Descriptor, RegionCodes, Orientation))
        regions = Regions(features.recipe, *blobs)
        chosen = telling_regions(regions.codes("fc3")[0][:, classes].T, regions.boxes[0])
        return [_in_pixels(box, image) for box in regions.shown_box(0, chosen)]

    def _attributes(self, images: list[DescribedImage], top: int) -> list[Attribute]:
        attributes = self._features[Attributes]
        strengths = attributes.decode([image[attributes] for image in images]).min(axis=0)
        classes = largest(strengths, top)
        classes = classes[strengths[classes] >= _FAINTEST]
        if not len(classes):
            return []
        return [
            Attribute(vocabulary()["names"][number], round(float(strengths[number]), 4), *places)
            for number, *places in zip(classes, *(self._boxes(one, classes) for one in images))
        ]
