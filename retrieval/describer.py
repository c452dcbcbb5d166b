"""The features of images that someone asks about: stored ones where there are any, else computed now."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from indexer.crawl import stamp_of
from indexer.decode.source import Source
from indexer.errors import UnreadableError
from indexer.features.feature import Feature
from indexer.features.jobs import Failed, Job, Outcome
from indexer.features.orientation import Orientation
from indexer.locations import usable_cores
from indexer.runtime.engine import Engine, open_engine
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.store import Store
from retrieval.images import ImageInput, Located, located, path_of, source_of, unusable

if TYPE_CHECKING:
    from indexer.workers.pool import WorkerPool

# Fewer than this go to the worker that answers single queries; more get workers of their own, one a core.
_MANY = 4
# How many images wait in memory at most, and how many bytes of those that are no files.
_WINDOW = 1024
_WINDOW_BYTES = 512 << 20


@dataclass(frozen=True)
class DescribedImage:
    # Its path, or "-" if it has none.
    name: str
    width: int = 0
    height: int = 0
    # By the key of each feature.
    blobs: dict[str, bytes] = field(default_factory=dict)
    # Its id, if the collection holds it.
    picture: int | None = None
    digest: bytes = b""

    def get(self, feature: Feature) -> bytes | None:
        """An indexed picture whose file is away may lack a feature that is new to the collection."""
        return self.blobs.get(feature.key)

    def __getitem__(self, feature: Feature) -> bytes:
        blob = self.get(feature)
        if blob is None:
            raise unusable(
                self.name, f"it has no {feature.name} features yet: connect its drive and run lookalike index"
            )
        return blob


@dataclass
class _Request:
    """What is known of an image, and the job that gives the rest."""

    known: DescribedImage
    job: Job | None = None
    error: UnreadableError | None = None


def _windows(images: Iterable[ImageInput]) -> Iterator[list[Located]]:
    window: list[Located] = []
    held = 0
    for place in map(located, images):
        window.append(place)
        held += place.size if isinstance(place, Source) else 0
        if len(window) == _WINDOW or held > _WINDOW_BYTES:
            yield window
            window = []
            held = 0
    yield window


class Describer:
    """Many threads may use it. Its worker process keeps the models loaded until it is closed."""

    def __init__(self, store: Store, device: str) -> None:
        self.device = device
        self._store = store
        self._lock = threading.Lock()
        self._worker: WorkerPool | None = None
        self._engine: Engine | None = None
        # An outside image is usually asked about again: filtered, refined or explained.
        self._last: DescribedImage | None = None

    @property
    def engine(self) -> Engine:
        """For texts. One is done on the CPU before torch has loaded, so only `cuda` picks the GPU."""
        with self._lock:
            if self._engine is None:
                self._engine = open_engine("cpu" if self.device == "auto" else self.device, min(usable_cores(), 4))
            return self._engine

    def describe(
        self, image: ImageInput, wanted: Sequence[Feature] | None = None, meanwhile: Callable[[], object] | None = None
    ) -> DescribedImage:
        """By default, with the features of the collection's preset."""
        (described,) = self.describe_many([image], wanted, meanwhile)
        if isinstance(described, UnreadableError):
            raise described
        return described

    def describe_many(
        self,
        images: Iterable[ImageInput],
        wanted: Sequence[Feature] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> Iterator[DescribedImage | UnreadableError]:
        """In order, and as fast as indexing. An image that cannot be used gives its error.

        `meanwhile` may be called, even often, while a worker describes a single image.
        """
        features = self._store.features_or_default()
        wanted = features.of_preset if wanted is None else wanted
        for window in _windows(images):
            requests = [self._request(place, wanted, features[Orientation]) for place in window]
            open_requests = [request for request in requests if request.job]
            missing = [one for one in wanted if any(one.key not in request.known.blobs for request in open_requests)]
            jobs = [request.job for request in requests if request.job]
            with closing(self._extract(missing, jobs, meanwhile)) as outcomes:
                for request in requests:
                    yield self._answer(request, next(outcomes)) if request.job else request.error or request.known

    def describe_crop(self, image: ImageInput, box: Sequence[float], wanted: Sequence[Feature]) -> DescribedImage:
        """A part of the image as a picture of its own. The box is [left, top, right, bottom], in fractions."""
        source = source_of(self._store, image)
        left, top, right, bottom = map(float, box)
        job = Job(os.fsencode(source.name), source.data, (left, top, right, bottom), size=source.size)
        (outcome,) = self._extract(wanted, [job])
        if isinstance(outcome, Failed):
            raise unusable(source.name, outcome.reason)
        assert outcome.facts
        return DescribedImage(source.name, outcome.facts.width, outcome.facts.height, outcome.blobs)

    def close(self) -> None:
        with self._lock:
            if self._worker:
                self._worker.close()
            self._worker = self._engine = self._last = None

    def _stored(self, name: str, picture: int | None) -> DescribedImage | None:
        if picture is None:
            return None
        with self._store.reading() as connection:
            row = catalog.picture_rows(connection, [picture]).get(picture)
            blobs = stored.read_features(connection, picture)
        return DescribedImage(name, row.width, row.height, blobs, picture, row.digest) if row else None

    def _by_id_or_path(self, place: Located) -> DescribedImage | None:
        """Without opening a file."""
        if isinstance(place, int):
            return self._stored(path_of(self._store, place), place)
        if isinstance(place, Source) or not self._store.exists:
            return None
        with self._store.reading() as connection:
            row = catalog.file_at(connection, place)
        with suppress(OSError):
            if row and row.stamp == stamp_of(os.stat(place)):
                return self._stored(place, row.picture)
        return None

    def _by_content(self, source: Source) -> DescribedImage:
        last = self._last
        if last and last.digest == source.digest and last.picture is None:
            unknown = replace(last, name=source.name)
        else:
            unknown = DescribedImage(source.name)
        if not self._store.exists:
            return unknown
        with self._store.reading() as connection:
            picture = catalog.ids_of_digests(connection, [source.digest]).get(source.digest)
        return self._stored(source.name, picture) or unknown

    def _request(self, place: Located, wanted: Sequence[Feature], orientation: Orientation) -> _Request:
        known = self._by_id_or_path(place)
        if known and all(feature.key in known.blobs for feature in wanted):
            return _Request(known)
        try:
            source = source_of(self._store, place)
        except UnreadableError as error:
            return _Request(known) if known else _Request(DescribedImage(str(place)), error=error)
        if known and known.digest != source.digest:  # Its file has been edited since.
            return _Request(known)
        known = known or self._by_content(source)
        if known.width and all(feature.key in known.blobs for feature in wanted):
            return _Request(known)
        stored_turns = known.get(orientation)
        turns = int(orientation.decode([stored_turns])[0]) if stored_turns else None
        data = source.data if isinstance(place, Source) else None
        return _Request(known, Job(os.fsencode(source.name), data, turns=turns, size=source.size))

    def _answer(self, request: _Request, outcome: Outcome) -> DescribedImage | UnreadableError:
        known = request.known
        if isinstance(outcome, Failed):
            return known if known.picture else unusable(known.name, outcome.reason)
        described = replace(known, blobs={**outcome.blobs, **known.blobs}, digest=outcome.digest)
        if outcome.facts:
            described = replace(described, width=outcome.facts.width, height=outcome.facts.height)
        self._last = described
        return described

    def _extract(
        self, wanted: Sequence[Feature], jobs: Sequence[Job], meanwhile: Callable[[], object] | None = None
    ) -> Generator[Outcome, None, None]:
        if not jobs:
            return
        from indexer.workers.extraction import extract, in_order
        from indexer.workers.pool import WorkerPool

        side = self._store.features_or_default().side
        if len(jobs) >= _MANY:
            yield from in_order(extract(wanted, jobs, side, self.device))
            return
        for job in jobs:
            with self._lock:
                self._worker = self._worker or WorkerPool()
                outcomes = []
                with closing(extract(wanted, [job], side, self.device, self._worker)) as batches:
                    for batch in batches:
                        outcomes += batch
                        if meanwhile:
                            meanwhile()
            yield from outcomes
