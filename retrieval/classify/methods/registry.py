"""What every method looks like, and how one is found by its name."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol

from indexer.arrays import Array
from indexer.choices import METHODS, check_choice
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.options import TrainingOptions


class Method(Protocol):
    def fit(self, examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
        """`signs` is [pictures, runs, classes]: 1, -1, or 0 for left out. Run 0 is kept; the others are folds.

        Returns run 0's weights, and every run's decisions on every picture.
        """

    def decide(self, examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]: ...


def method_named(name: str) -> Method:
    check_choice("method", name, METHODS)
    return import_module(f"retrieval.classify.methods.{name.replace('-', '_')}")
