"""One benchmark run: what is asked, and what comes out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from indexer.errors import LookalikeError
from indexer.locations import cache_folder
from indexer.presets import DEFAULT_PRESET, PRESETS, Recipe
from retrieval.classify.options import TrainingOptions
from retrieval.collection import Collection


@dataclass(frozen=True)
class Experiment:
    dataset: str
    recipe: Recipe = PRESETS[DEFAULT_PRESET]
    method: str = "linear"
    options: TrainingOptions = field(default_factory=TrainingOptions)
    # Caltech's training images a class, and the side of MLC's patches.
    per_class: int = 30
    patch: int = 224
    # Only the first groups, or for proposals the first images.
    limit: int | None = None
    # The other year of VOC, to train on both.
    joint: Path | None = None
    # VOC 2012: write the result files for the test server.
    server: bool = False


@dataclass(frozen=True)
class Result:
    dataset: str
    metric: str
    # In percent.
    value: float
    images: int
    # False for a part of the benchmark, whose figure cannot be compared with published ones.
    complete: bool
    setting: str = ""
    # The paper's figure on the full set, and what it was measured with.
    paper: float | None = None
    paper_setting: str | None = None
    details: dict[str, float] = field(default_factory=dict)


def indexed(paths: Iterable[str], recipe: Recipe, device: str) -> Collection:
    """A collection of just these files, kept in the cache so that a sweep extracts once."""
    paths = sorted(paths)
    key = xxh3_64_hexdigest(os.fsencode("\0".join(paths)))
    collection = Collection(cache_folder() / "eval" / f"{recipe.key}-{key}", device=device)
    if failed := collection.index(paths, preset=recipe).failed:
        collection.close()
        raise LookalikeError(f"{failed[0].path}: {failed[0].reason}: restore the file, or move it away to score a part")
    return collection
