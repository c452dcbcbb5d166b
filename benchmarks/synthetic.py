"""Large collections made of perturbed real descriptors, written through the indexer's own tables."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from indexer.arrays import Array, batched
from indexer.crawl import stamp_of
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks
from indexer.features.descriptor import Descriptor
from indexer.features.fingerprint import Fingerprint
from indexer.features.orientation import Orientation
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.catalog import FileRow
from indexer.store.settings import Settings, write_settings
from indexer.store.store import Store

_BALANCED_WIDTHS = (512, 1024, 2048, 384, 384)
_CLASS_TOKEN = 3
_SHOTS_A_SCENE = 5


def _perturbed(real: Array, scenes: Array, shots: Array) -> Array:
    """A scene is one real row moved by the difference of two more; a shot moves it again, by less."""
    first, second, third = (real[column] for column in scenes.T)
    return first + 0.5 * (second - third) + 0.35 * (real[shots[:, 0]] - real[shots[:, 1]])


def _picture_row(picture: int, chance: np.random.Generator) -> dict[str, object]:
    taken = f"{2000 + picture % 25}-06-15"
    return {
        "id": picture,
        "digest": chance.bytes(16),
        "size": 10**6 + picture,
        "width": 640,
        "height": 480,
        "taken": taken,
    }


def _file_row(picture: int, path: str) -> FileRow:
    return FileRow(path, stamp_of(os.stat(path)) if os.path.exists(path) else "0", picture)


def build(target: Path, real: Path, paths: Sequence[str], with_regions: bool) -> None:
    """`real` is a `balanced` collection. A picture keeps the other features of the real photo that it started from."""
    chance = np.random.default_rng(0)
    with closing(Store(real)) as source, source.reading() as connection:
        features = source.features()
        descriptor, fingerprint = features[Descriptor], features[Fingerprint]
        kept = list(features) if with_regions else [descriptor, fingerprint, features[Orientation]]
        _, columns = next(stored.scan(connection, kept, 10**6))
    real_blobs = {feature.key: blobs for feature, blobs in zip(kept, columns)}
    blocks = unpack_blocks(as_rows(real_blobs[descriptor.key]), _BALANCED_WIDTHS)
    prints = as_rows(real_blobs[fingerprint.key]).astype(np.float32)
    all_scenes = chance.integers(len(prints), size=(len(paths) // _SHOTS_A_SCENE + 1, 3))
    settings = Settings(features.recipe, complete=frozenset(feature.key for feature in features))
    with closing(Store(target)) as store:
        for batch in batched(enumerate(paths, 1), 2000):
            scenes = all_scenes[chance.integers(len(all_scenes), size=len(batch))]
            shots = chance.integers(len(prints), size=(len(batch), 2))
            moved = [_perturbed(block, scenes, shots) for block in blocks]
            descriptors = pack_blocks(
                [block if at == _CLASS_TOKEN else block.clip(0) for at, block in enumerate(moved)]
            )
            fingerprints = _perturbed(prints, scenes, shots).clip(0, 255).astype(np.uint8)
            described = {}
            for at, (picture, _) in enumerate(batch):
                described[picture] = {key: blobs[scenes[at, 0]] for key, blobs in real_blobs.items()}
                described[picture][descriptor.key] = descriptors[at].tobytes()
                described[picture][fingerprint.key] = fingerprints[at].tobytes()
            with store.writing() as connection:
                write_settings(connection, settings)
                catalog.put_pictures(connection, [_picture_row(picture, chance) for picture, _ in batch])
                stored.put_features(connection, described)
                catalog.put_files(connection, [_file_row(picture, path) for picture, path in batch])
        store.indexes.update(features.space())
