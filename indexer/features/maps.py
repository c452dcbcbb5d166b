"""Full ResFeats maps, for the classifiers that need more than the stored descriptors."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageOps

from indexer.arrays import Array, batched
from indexer.choices import STAGES
from indexer.decode.photo import decode
from indexer.decode.source import read_source
from indexer.errors import LookalikeError, reason_of
from indexer.features.cpu import square
from indexer.features.engine import Engine
from indexer.features.zoo import Graph
from indexer.parallel import parallel_map
from indexer.progress import progress_bar

AUGMENTED_VIEWS = 16
_CROPS = [
    (left, top, left + 2 / 3, top + 2 / 3)
    for left, top in ((0, 0), (1 / 3, 0), (0, 1 / 3), (1 / 3, 1 / 3), (1 / 6, 1 / 6))
]
_DEGREES = 20


def views_of(image: Image.Image, side: int, augment: bool) -> list[Array]:
    """Augmented: the image, five crops and two rotations, and the mirror image of each."""
    if not augment:
        return [square(image, side)]
    return [
        view
        for version in (image, ImageOps.mirror(image))
        for view in (
            square(version, side),
            *(square(version, side, crop) for crop in _CROPS),
            *(square(version.rotate(angle, Image.Resampling.BILINEAR), side) for angle in (_DEGREES, -_DEGREES)),
        )
    ]


def extract_maps(engine: Engine, paths: Sequence[str], network: str, stage: str, augment: bool) -> Iterator[Array]:
    """Blocks of float16 [views, channels, rows, columns], each picture's views together."""
    graph = Graph(network, "maps")
    engine.prepare(graph)

    def maps_of(batch: list[str]) -> Array:
        views = []
        for path in batch:
            try:
                views += views_of(decode(read_source(path), 2 * graph.side).image, graph.side, augment)
            except (OSError, LookalikeError) as error:
                raise LookalikeError(
                    f"this method reads the photos, and cannot read {path}: {reason_of(error)}"
                ) from error
        return engine.run(graph, engine.put(np.stack(views)), outputs=[STAGES.index(stage)])[0].astype(np.float16)

    views = AUGMENTED_VIEWS if augment else 1
    with progress_bar(f"Extracting {stage}", len(paths)) as advance:
        for maps in parallel_map(maps_of, batched(paths, max(1, engine.batch // views))):
            advance(len(maps) // views)
            yield maps
