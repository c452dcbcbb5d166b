"""The pictures that a method trains on or labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from pathlib import Path
from typing import NamedTuple

from indexer.arrays import Array, batched, spread
from indexer.errors import LookalikeError
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature, Space
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.regions import RegionCodes, Regions, pictures_per_block
from indexer.locations import first_reachable
from indexer.parallel import parallel_map
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import DescribedImage

Weights = dict[str, Array]
# Until a classifier is calibrated, a decision of 1, the margin, stands for these log odds.
MARGIN_LOG_ODDS = 3.0


class Decisions(NamedTuple):
    """[pictures, classes], positive where a class applies; and for CARR the telling box of each, [..., 4]."""

    values: Array
    boxes: Array | None = None


class ExampleFile(NamedTuple):
    path: str
    digest: bytes
    width: int
    height: int


class Examples(ABC):
    def __init__(self, features: FeatureSet, device: str, maps_cache: Path | None = None) -> None:
        """`maps_cache` is where extracted maps are kept for another run, if anywhere."""
        self.features = features
        self.recipe = features.recipe
        self.device = device
        self.maps_cache = maps_cache

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def blobs(self, wanted: Sequence[Feature], size: int) -> Iterator[list[Sequence[bytes]]]:
        """For each block of `size` pictures, the blobs of each feature."""

    @abstractmethod
    def files(self) -> list[ExampleFile]: ...

    @abstractmethod
    def sample(self, count: int) -> "Examples":
        """At most so many of them, evenly spread."""

    def vectors(self, space: Space) -> Iterator[Array]:
        """Unprojected, block by block."""
        return parallel_map(lambda blobs: space.vectors(*blobs), self.blobs(space.features, space.block))

    def regions(self) -> Iterator[Regions]:
        wanted = [self.features[Descriptor], self.features[RegionCodes], self.features[Orientation]]
        for descriptors, codes, orientations in self.blobs(wanted, pictures_per_block(self.recipe)):
            yield Regions(self.recipe, descriptors, codes, orientations)


class StoredExamples(Examples):
    def __init__(
        self,
        store: Store,
        ids: Sequence[int],
        device: str = "auto",
        keep_maps: bool = False,
        view: Transaction | None = None,
    ) -> None:
        """They are read through `view`, if it is given, so that none of them can leave the collection meanwhile."""
        super().__init__(store.features_or_default(), device, store.folder / "maps" if keep_maps else None)
        self.ids = ids
        self._store = store
        self._view = view

    def _reading(self) -> AbstractContextManager[Transaction]:
        return self._store.reading() if self._view is None else nullcontext(self._view)

    def sample(self, count: int) -> Examples:
        chosen = copy(self)
        chosen.ids = [self.ids[at] for at in spread(len(self), count)]
        return chosen

    def __len__(self) -> int:
        return len(self.ids)

    def blobs(self, wanted: Sequence[Feature], size: int) -> Iterator[list[Sequence[bytes]]]:
        with self._reading() as connection:
            for block in batched(self.ids, size):
                found, blobs = next(stored.scan(connection, wanted, size, block), ((), []))
                if len(found) < len(block):
                    raise LookalikeError(
                        "some photos lack their features, or have just been removed: run lookalike index"
                    )
                yield blobs

    def files(self) -> list[ExampleFile]:
        """An absent picture has an empty path."""
        with self._reading() as connection:
            rows = catalog.picture_rows(connection, self.ids)
            homes = catalog.paths_of(connection, self.ids)
        files = []
        for picture in self.ids:
            row = rows[picture]
            paths = homes.get(picture, [""])
            files.append(ExampleFile(first_reachable(paths) or paths[0], row.digest, row.width, row.height))
        return files


class OutsideExamples(Examples):
    """Images that are labelled without being added to the collection."""

    def __init__(self, features: FeatureSet, images: Sequence[DescribedImage], device: str = "auto") -> None:
        super().__init__(features, device)
        self._images = images

    def __len__(self) -> int:
        return len(self._images)

    def sample(self, count: int) -> Examples:
        return OutsideExamples(self.features, [self._images[at] for at in spread(len(self), count)], self.device)

    def blobs(self, wanted: Sequence[Feature], size: int) -> Iterator[list[Sequence[bytes]]]:
        for block in batched(self._images, size):
            yield [[image[feature] for image in block] for feature in wanted]

    def files(self) -> list[ExampleFile]:
        return [ExampleFile(image.name, image.digest, image.width, image.height) for image in self._images]
