"""The record that declares a data set, in its three kinds, and what their readers return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eval.metrics import ClassMetric, RankingMetric
from indexer.arrays import Array

# For each path, the signs of the classes that it has (1) or that are too hard to count (0).
Labelled = dict[str, dict[str, int]]
# For each path, the boxes [objects, 4] of each class, as fractions of the picture.
Objects = dict[str, dict[str, Array]]


class Query(NamedTuple):
    # The path of an image, or words.
    subject: str
    matches: frozenset[str]


@dataclass(frozen=True)
class Queries:
    """An image query may be in the database: it is then left out of its own ranking."""

    database: list[str]
    queries: list[Query]
    # Whether this is the whole benchmark, as published.
    complete: bool = True


@dataclass(frozen=True)
class Split:
    train: Labelled
    test: Labelled
    complete: bool = True
    # Says so if the split is not the published one.
    note: str | None = None
    # Where the objects of the test images are, if that is known.
    objects: Objects = field(default_factory=dict)
    # Test images whose labels only the benchmark's server knows, and its name for a class's file of results.
    withheld: list[str] = field(default_factory=list)
    server_file: str = "{}.txt"


@dataclass(frozen=True)
class Annotated:
    objects: Objects
    complete: bool


@dataclass(frozen=True)
class Published:
    """A paper's figure for the first metric. It is shown only beside the same method under the same protocol."""

    # As `Result.method` names it.
    method: str
    value: float
    network: str
    # What else the paper's features came from.
    regions: str | None = None
    # The data set's options that the paper used. A folder, as in `joint`, counts as True.
    protocol: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Declaration:
    # Options of `eval` that the reader takes as keywords, with their defaults. Any other is refused.
    options: Mapping[str, object] = field(default_factory=dict)
    published: tuple[Published, ...] = ()


@dataclass(frozen=True)
class RankingDataset(_Declaration):
    read: Callable[..., Queries]
    metrics: Mapping[str, RankingMetric]
    by_text: bool = False


@dataclass(frozen=True)
class ClassificationDataset(_Declaration):
    read: Callable[..., Split]
    metrics: Mapping[str, ClassMetric]
    multi_label: bool = False


@dataclass(frozen=True)
class ProposalDataset(_Declaration):
    read: Callable[..., Annotated]


Dataset = RankingDataset | ClassificationDataset | ProposalDataset
