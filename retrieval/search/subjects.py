"""The images of a query, with their features."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from indexer.errors import UnreadableError
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.fingerprint import Fingerprint
from indexer.features.local import LocalFeatures
from indexer.features.tiles import Tile, Tiles, tile_boxes
from indexer.opencv import load_opencv
from indexer.store.store import Store
from retrieval.describer import DescribedImage, Describer
from retrieval.images import Located
from retrieval.verification.appearance import Appearance
from retrieval.verification.pairs import appearance_of
from retrieval.verification.parts import Part, area_of


class Subject(NamedTuple):
    place: Located
    image: DescribedImage
    appearance: Appearance


class Subjects:
    def __init__(self, store: Store, describer: Describer, features: FeatureSet, more: Sequence[Feature] = ()) -> None:
        """`more` are needed besides those of the preset."""
        self._store = store
        self._describer = describer
        self._features = features
        # Only a picture that is searched in needs its tiles.
        wanted = [feature for feature in features.of_preset if not isinstance(feature, Tiles)]
        self._wanted = list({feature.key: feature for feature in [*wanted, *more]}.values())

    def _subject(self, place: Located, image: DescribedImage) -> Subject:
        return Subject(place, image, appearance_of(self._store, self._features, image, place))

    def one(self, place: Located) -> Subject:
        return self._subject(place, self._describer.describe(place, self._wanted, meanwhile=load_opencv))

    def many(self, places: Sequence[Located]) -> Iterator[Subject | UnreadableError]:
        """In order, and as fast as indexing."""
        images = self._describer.describe_many(places, self._wanted, meanwhile=load_opencv)
        for place, image in zip(places, images):
            yield image if isinstance(image, UnreadableError) else self._subject(place, image)

    def tiles(self, subject: Subject) -> list[Tile]:
        """Empty for a picture of ordinary shape."""
        feature = self._features.get(Tiles)
        if feature is None or not tile_boxes(subject.image.width, subject.image.height):
            return []
        blob = self._describer.describe(subject.place, [feature]).get(feature)
        return feature.decode([blob])[0] if blob else []

    def part(self, subject: Subject, box: Sequence[int]) -> tuple[Part, DescribedImage]:
        """With the features of the part as a picture of its own."""
        area = area_of(box, subject.image.width, subject.image.height)
        wanted = [Fingerprint(), *Tiles(self._features.recipe.transformer).of_each_tile]
        if self._features.get(LocalFeatures) is None:
            wanted = [feature for feature in wanted if not isinstance(feature, LocalFeatures)]
        cut_out = self._describer.describe_crop(subject.place, area.tolist(), wanted)
        appearance = Appearance(self._features, cut_out.blobs, cut_out.width, cut_out.height)
        return Part(subject.appearance, area, appearance), cut_out
