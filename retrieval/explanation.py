"""Shows where two images match, and names what an image shows or what two share."""

from collections.abc import Sequence

from indexer.arrays import Array
from indexer.boxes import in_pixels
from indexer.features.feature_set import FeatureSet
from indexer.store.store import Store
from retrieval.describer import DescribedImage, Describer
from retrieval.images import Located
from retrieval.naming import likely_names
from retrieval.search.results import Attribute
from retrieval.search.subjects import Subject, Subjects
from retrieval.verification.comparison import Comparison
from retrieval.verification.geometry import WHOLE
from retrieval.verification.parts import Part, PartComparison, area_of, in_tiles
from retrieval.verification.verdicts import Verdict

MATCHING_REGION = "matching region"


def _attribute(
    name: str, score: float, images: Sequence[DescribedImage], boxes: Sequence[Array], match: str | None = None
) -> Attribute:
    box, *others = (in_pixels(one, image.width, image.height) for image, one in zip(images, boxes))
    return Attribute(name, round(score, 4), box, others[0] if others else None, match)


def _verdict(
    features: FeatureSet, subjects: Subjects, subject: Subject, other: Subject, box: Sequence[int] | None
) -> Verdict:
    """If the other image is long, and does not match as a whole, its tiles are asked."""
    if box is None:
        part = Part(subject.appearance, WHOLE, subject.appearance)
        comparison = Comparison(subject.appearance, other.appearance)
    else:
        part, _ = subjects.part(subject, box)
        comparison = PartComparison(part, other.appearance)
    comparison.look_closer()
    comparison.ask_the_files()
    tiles = [] if comparison.verdict().is_match else subjects.tiles(other)
    if tiles:
        comparison = in_tiles(part, features, tiles)
        comparison.look_closer()
    return comparison.verdict()


def explain(
    store: Store, describer: Describer, place: Located, other_place: Located | None, box: Sequence[int] | None
) -> list[Attribute]:
    features = store.features_or_default()
    subjects = Subjects(store, describer, features)
    subject = subjects.one(place)
    images = [subject.image]
    areas = [WHOLE if box is None else area_of(box, subject.image.width, subject.image.height)]
    attributes = []
    if other_place is not None:
        other = subjects.one(other_place)
        images.append(other.image)
        areas.append(WHOLE)
        verdict = _verdict(features, subjects, subject, other, box)
        if verdict.box is not None and verdict.other_box is not None:
            areas = [verdict.box, verdict.other_box]
            attributes.append(_attribute(MATCHING_REGION, verdict.score, images, areas, verdict.match))
    for name in likely_names(features, list(zip(images, areas))):
        attributes.append(_attribute(name.text, name.probability, images, name.boxes))
    return attributes
