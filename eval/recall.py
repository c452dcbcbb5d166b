"""How many annotated objects the region proposals cover."""

import numpy as np

from eval.experiment import Experiment, Result
from indexer.arrays import Array
from indexer.boxes import overlaps
from indexer.decode.photo import decode
from indexer.decode.source import read_source
from indexer.errors import LookalikeError
from indexer.features.proposals import propose
from indexer.parallel import parallel_map
from indexer.runtime.squares import square

_COUNTS = (10, 50, 100, 500, 1000)
_VOC_2007_IMAGES = 9963


def score_recall(experiment: Experiment, objects: dict[str, Array]) -> list[Result]:
    """An object counts as found by a box whose intersection over union with it is above 0.5."""
    recipe, paths = experiment.recipe, list(objects)[: experiment.limit]
    if not paths:
        raise LookalikeError("no image has an annotated object")

    def first_ranks(path: str) -> Array:
        image, facts = decode(read_source(path), 512)
        boxes = propose(
            square(image, 512), facts.width / facts.height, recipe.regions, recipe.region_count, recipe.edge_model
        )
        covers = overlaps(objects[path], boxes) > 0.5
        return np.where(covers.any(axis=1), covers.argmax(axis=1), np.inf)

    ranks = np.concatenate(list(parallel_map(first_ranks, paths)))
    return [
        Result(
            "proposals",
            f"recall@{count}",
            round(100 * float((ranks < count).mean()), 2),
            len(paths),
            len(paths) == _VOC_2007_IMAGES,
        )
        for count in [*(count for count in _COUNTS if count < recipe.region_count), recipe.region_count]
    ]
