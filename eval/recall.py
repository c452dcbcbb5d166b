"""How many annotated objects the region proposals cover."""

import numpy as np

from eval.datasets.dataset import Annotated
from eval.experiment import Outcome, Result
from eval.plan import Plan
from indexer.arrays import Array
from indexer.boxes import overlaps
from indexer.decode.photo import decode
from indexer.decode.source import read_source
from indexer.errors import LookalikeError, UnreadableError
from indexer.features.proposals import propose
from indexer.features.regions import CROP_SOURCE_SIDE
from indexer.parallel import parallel_map
from indexer.presets import Recipe
from indexer.progress import progress_bar
from indexer.runtime.squares import square
from retrieval.classify.metrics import percent

_COUNTS = (10, 50, 100, 500, 1000)


def _first_ranks(recipe: Recipe, path: str, objects: Array) -> Array:
    """For each object, the rank of the first box whose intersection over union with it is above 0.5."""
    try:
        image, facts = decode(read_source(path), CROP_SOURCE_SIDE)
    except UnreadableError as error:
        raise LookalikeError(f"{path}: {error}: restore the file, or move it away to score a part") from error
    pixels = square(image, CROP_SOURCE_SIDE)
    boxes = propose(pixels, facts.width / facts.height, recipe.regions, recipe.region_count, recipe.edge_model)
    covers = overlaps(objects, boxes) > 0.5
    return np.where(covers.any(axis=1), covers.argmax(axis=1), np.inf)


def score_recall(plan: Plan, data: Annotated) -> Outcome:
    if not data.objects:
        raise LookalikeError("no image has an annotated object: the folder needs Annotations/")

    def ranks_in(path: str) -> Array:
        return _first_ranks(plan.recipe, path, np.vstack(list(data.objects[path].values())))

    ranks: list[float] = []
    with progress_bar("Proposing regions", len(data.objects)) as advance:
        for of_image in parallel_map(ranks_in, data.objects):
            ranks.extend(of_image)
            advance(1)
    most = plan.recipe.region_count
    results = []
    for count in [*(count for count in _COUNTS if count < most), most]:
        recall = percent(sum(rank < count for rank in ranks) / len(ranks))
        details: dict[str, float] = {"objects": len(ranks)}
        results.append(Result(plan.name, f"recall@{count}", recall, len(data.objects), data.complete, details=details))
    return Outcome(results)
