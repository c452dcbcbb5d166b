"""One benchmark run: what is asked, and what comes out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.locations import cache_folder
from indexer.presets import Recipe
from retrieval.classify.options import TrainingOptions
from retrieval.collection import Collection


@dataclass(frozen=True)
class Experiment:
    """None leaves a choice to the data set and the preset."""

    dataset: str
    recipe: Recipe | None = None
    method: str | None = None
    # A ranking uses only the `feature`.
    options: TrainingOptions = field(default_factory=TrainingOptions)
    # Caltech's training images a class, and the side of MLC's patches.
    per_class: int | None = None
    patch: int | None = None
    # Only the first groups, queries or images.
    limit: int | None = None
    # A folder with the other year of VOC, to train on both.
    joint: Path | None = None
    # VOC 2012: write the result files for the test server.
    server: bool = False


@dataclass(frozen=True)
class Result:
    dataset: str
    metric: str
    # In percent, like every figure here.
    value: float
    images: int
    # False for a part of the benchmark, whose figure cannot be compared with published ones.
    complete: bool
    # The variant's name, and the same with the preset and the features that it ran on.
    method: str = ""
    setting: str = ""
    # A paper's figure for the same method on the full set, and the features that it ran on.
    paper: float | None = None
    paper_setting: str | None = None
    # 95%, over the queries.
    interval: tuple[float, float] | None = None
    # For a ranking, the number of queries. For several labels a photo, the figure of each class.
    details: dict[str, float] = field(default_factory=dict)
    # How often CARR's box for a right label has its centre on such an object, and overlaps one by more than half.
    boxes: dict[str, float] | None = None
    # What a reader of the figure should know.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    # HTML for the report: plots, and what went wrong as pictures.
    illustrations: list[str] = field(default_factory=list)


def indexed(paths: Iterable[str], recipe: Recipe, device: str, with_text: bool = False) -> Collection:
    """A collection of just these files, kept in the cache so that a sweep extracts once."""
    paths = sorted(paths)
    key = short_digest([os.fsencode(path) for path in paths])
    collection = Collection(cache_folder() / "eval" / f"{recipe.key}-{key}", device=device)
    failed = collection.index(paths, preset=recipe, with_text=with_text).failed
    if failed:
        collection.close()
        raise LookalikeError(f"{failed[0].path}: {failed[0].reason}: restore the file, or move it away to score a part")
    return collection
