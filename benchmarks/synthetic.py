"""Large collections made of perturbed real descriptors, written through the indexer's own tables."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.arrays import Array, batched
from indexer.crawl import stamp_of
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks
from indexer.store import catalog, parts
from indexer.store.catalog import FileRow
from indexer.store.database import Settings, write_document
from indexer.store.schema import pictures
from indexer.store.spaces import space_of
from retrieval import Collection
from retrieval.session import SETTINGS

_BALANCED_WIDTHS = (512, 1024, 2048, 384, 384)
_SHOTS_A_SCENE = 5


def _perturbed(real: Array, scenes: Array, shots: Array) -> Array:
    """A scene is one real row moved by the difference of two more; a shot moves it again, by less."""
    first, second, third = (real[column] for column in scenes.T)
    return first + 0.5 * (second - third) + 0.35 * (real[shots[:, 0]] - real[shots[:, 1]])


def build(target: Path, real: Collection, paths: Sequence[str], with_regions: bool) -> None:
    """`real` is a `balanced` collection. A picture keeps the regions of the real photo that it started from."""
    recipe, chance = real.session.settings().recipe, np.random.default_rng(0)
    names = parts.parts_of(recipe) if with_regions else ["descriptor", "fingerprint"]
    with real.session.database.reading() as connection:
        stored = dict(zip(names, next(parts.scan(connection, recipe, names, 10**6))[1]))
    blocks, prints = (
        unpack_blocks(as_rows(stored["descriptor"]), _BALANCED_WIDTHS),
        as_rows(stored["fingerprint"]).astype("f4"),
    )
    all_scenes = chance.integers(len(prints), size=(len(paths) // _SHOTS_A_SCENE + 1, 3))
    with Collection(target) as collection:
        for batch in batched(enumerate(paths, 1), 2000):
            scenes, shots = (
                all_scenes[chance.integers(len(all_scenes), size=len(batch))],
                chance.integers(len(prints), size=(len(batch), 2)),
            )
            moved = [_perturbed(block, scenes, shots) for block in blocks]
            made = {
                "descriptor": pack_blocks([block if at == 3 else block.clip(0) for at, block in enumerate(moved)]),
                "fingerprint": _perturbed(prints, scenes, shots).clip(0, 255).astype(np.uint8),
            }
            described = {
                picture: {
                    name: made[name][at].tobytes() if name in made else stored[name][scenes[at, 0]] for name in names
                }
                for at, (picture, _) in enumerate(batch)
            }
            facts = [
                {
                    "id": picture,
                    "digest": chance.bytes(16),
                    "size": 10**6 + picture,
                    "width": 640,
                    "height": 480,
                    "taken": f"{2000 + picture % 25}-06-15",
                }
                for picture, _ in batch
            ]
            files = [
                FileRow(path, stamp_of(os.stat(path)) if os.path.exists(path) else "0", picture)
                for picture, path in batch
            ]
            with collection.session.database.writing() as connection:
                write_document(connection, SETTINGS, Settings(recipe))
                connection.execute(pictures.insert(), facts)
                parts.put_parts(connection, recipe, described)
                catalog.put_files(connection, files)
        collection.session.indexes.update(space_of(recipe))
