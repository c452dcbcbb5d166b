"""Large collections made of perturbed real descriptors, written through the indexer's own tables."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from indexer.arrays import Array, batched, unit
from indexer.crawl import Survey, stamp_of
from indexer.features.attributes import Attributes
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks
from indexer.features.descriptor import Descriptor
from indexer.features.fingerprint import Fingerprint
from indexer.features.metadata import Metadata
from indexer.features.orientation import Orientation
from indexer.features.text import Text
from indexer.metadata.clues import Embedded
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.catalog import FileRow
from indexer.store.settings import Settings, write_settings
from indexer.store.store import Store
from indexer.sync.indexing import spaces_in_use
from indexer.sync.metadata import refresh_metadata
from indexer.sync.report import IndexReport

_BALANCED_WIDTHS = (512, 1024, 2048, 384, 384)
_CLASS_TOKEN = 3
_SHOTS_A_SCENE = 5


def _perturbed(real: Array, scenes: Array, shots: Array) -> Array:
    """A scene is one real row moved by the difference of two more; a shot moves it again, by less."""
    first, second, third = (real[column] for column in scenes.T)
    return first + 0.5 * (second - third) + 0.35 * (real[shots[:, 0]] - real[shots[:, 1]])


def made_up_metadata(picture: int) -> Embedded:
    """A date in one of 25 years, and for every second picture one of 10,000 spots in central Europe."""
    moment = f"{2000 + picture % 25}-{1 + picture % 12:02}-15T12:00:00"
    spot = picture // 2 % 10_000
    position = (47 + spot // 100 / 20, spot % 100 / 5) if picture % 2 else None
    return Embedded(moment, None, position)


def _picture_row(picture: int, chance: np.random.Generator) -> dict[str, object]:
    return {"id": picture, "digest": chance.bytes(16), "size": 10**6 + picture, "width": 640, "height": 480}


def _file_row(picture: int, path: str) -> FileRow:
    return FileRow(path, stamp_of(os.stat(path)) if os.path.exists(path) else "0", picture)


class _Originals:
    """The features of the real photos, from which those of the synthetic ones are made."""

    def __init__(self, real: Path, with_regions: bool) -> None:
        with closing(Store(real)) as source, source.reading() as connection:
            self.features = source.features()
            small = [self.features[kind] for kind in (Descriptor, Fingerprint, Orientation, Attributes)]
            kept = list(self.features) if with_regions else [*small, *self.features.optional]
            ids, columns = next(stored.scan(connection, kept, 10**6))
        self.count = len(ids)
        self._blobs = {feature.key: blobs for feature, blobs in zip(kept, columns)}
        self._descriptor_key = self.features[Descriptor].key
        self._blocks = unpack_blocks(as_rows(self._blobs[self._descriptor_key]), _BALANCED_WIDTHS)
        self._prints = as_rows(self._blobs[Fingerprint().key]).astype(np.float32)
        self._embeddings = Text().decode(self._blobs[Text().key]) if Text().key in self._blobs else None

    def varied(self, ids: Sequence[int], scenes: Array, shots: Array) -> dict[int, dict[str, bytes]]:
        """A picture keeps the other features of the real photo that it started from."""
        moved = [_perturbed(block, scenes, shots) for block in self._blocks]
        rectified = [block if at == _CLASS_TOKEN else block.clip(0) for at, block in enumerate(moved)]
        rows = {
            self._descriptor_key: pack_blocks(rectified),
            Fingerprint().key: _perturbed(self._prints, scenes, shots).clip(0, 255).astype(np.uint8),
        }
        if self._embeddings is not None:
            rows[Text().key] = pack_blocks([unit(_perturbed(self._embeddings, scenes, shots))])
        described = {}
        for at, picture in enumerate(ids):
            described[picture] = {key: blobs[scenes[at, 0]] for key, blobs in self._blobs.items()}
            described[picture].update({key: made[at].tobytes() for key, made in rows.items()})
            described[picture][Metadata().key] = msgspec.msgpack.encode(made_up_metadata(picture))
        return described


def build(target: Path, real: Path, paths: Sequence[str], with_regions: bool) -> None:
    """`real` is a `balanced` collection. If it has text features, so has the target."""
    chance = np.random.default_rng(0)
    originals = _Originals(real, with_regions)
    features = originals.features
    all_scenes = chance.integers(originals.count, size=(len(paths) // _SHOTS_A_SCENE + 1, 3))
    optional = tuple(feature.name for feature in features.optional)
    settings = Settings(features.recipe, optional=optional, complete=frozenset(feature.key for feature in features))
    with closing(Store(target)) as store:
        for batch in batched(enumerate(paths, 1), 2000):
            ids = [picture for picture, _ in batch]
            scenes = all_scenes[chance.integers(len(all_scenes), size=len(batch))]
            shots = chance.integers(originals.count, size=(len(batch), 2))
            with store.writing() as connection:
                write_settings(connection, settings)
                catalog.put_pictures(connection, [_picture_row(picture, chance) for picture in ids])
                stored.put_features(connection, originals.varied(ids, scenes, shots))
                catalog.put_files(connection, [_file_row(picture, path) for picture, path in batch])
        refresh_metadata(store, Survey(), IndexReport())
        for space in spaces_in_use(store, features):
            store.indexes.update(space)
