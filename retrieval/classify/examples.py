"""The pictures that a method trains on or labels, and what every method looks like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

from indexer.arrays import Array, batched
from indexer.choices import METHODS, check_choice
from indexer.errors import LookalikeError
from indexer.features.regions import Regions, pictures_per_block
from indexer.presets import Recipe
from indexer.store import parts
from retrieval.classify.options import TrainingOptions
from retrieval.session import Session

Weights = dict[str, Array]
# A decision of 1, the margin, is shown as these log odds.
MARGIN_LOG_ODDS = 3.0


@dataclass(frozen=True)
class Examples:
    session: Session
    recipe: Recipe
    ids: Sequence[int]
    # Where extracted maps are kept for another run, if anywhere.
    maps_cache: Path | None = None

    def blobs(self, names: Sequence[str], size: int) -> Iterator[list[Sequence[bytes]]]:
        with self.session.database.reading() as connection:
            for wanted in batched(self.ids, size):
                found, blobs = next(parts.scan(connection, self.recipe, names, size, wanted), ((), []))
                if len(found) < len(wanted):
                    raise LookalikeError("photos left the collection meanwhile: run again")
                yield blobs

    def regions(self) -> Iterator[Regions]:
        for blobs in self.blobs(("descriptor", "regions"), pictures_per_block(self.recipe)):
            yield Regions(self.recipe, *blobs)


class Decisions(NamedTuple):
    """[pictures, classes], positive where a class applies; and for CARR the telling box of each, [..., 4]."""

    values: Array
    boxes: Array | None = None


class Method(Protocol):
    def fit(self, examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
        """`signs` is [pictures, runs, classes]: 1, -1, or 0 for left out. Run 0 is kept; the others are folds.

        Returns run 0's weights, and every run's decisions on every picture.
        """

    def decide(self, examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]: ...


def method_named(name: str) -> Method:
    check_choice("method", name, METHODS)
    return import_module(f"retrieval.classify.{name.replace('-', '_')}")
