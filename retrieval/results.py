"""What `Collection` returns. `--json` prints the same fields."""

from dataclasses import dataclass

from indexer.features.boxes import Box
from indexer.sync.report import Problem


@dataclass(frozen=True)
class Hit:
    query: str
    rank: int
    path: str
    score: float
    id: int
    box: Box | None = None


@dataclass(frozen=True)
class Attribute:
    name: str
    score: float
    box: Box
    # Where the second image shows it.
    other_box: Box | None = None


@dataclass(frozen=True)
class Picture:
    id: int
    path: str
    width: int
    height: int
    size: int
    taken: str | None


@dataclass(frozen=True)
class DuplicateGroup:
    """Best copy first."""

    paths: list[str]
    # "exact" (the same bytes), "copy" (edited) or "scene" (different shots).
    kind: str
    pictures: list[Picture]


@dataclass(frozen=True)
class Prediction:
    path: str
    label: str
    score: float
    id: int | None
    # Every label that applies, from a multi-label classifier.
    labels: list[str] | None = None
    box: Box | None = None


@dataclass(frozen=True)
class ClassifierInfo:
    name: str
    method: str
    classes: list[str]
    images: int
    multi_label: bool
    # Cross-validated, in percent.
    scores: dict[str, float]


@dataclass(frozen=True)
class Info:
    collection: str
    images: int
    files: int
    preset: str | None
    text: bool
    roots: list[str]
    offline: list[str]
    classifiers: list[str]
    failed: list[Problem]
    damaged: list[Problem]
    bytes: int
    format: int


@dataclass(frozen=True)
class CheckReport:
    ok: bool
    images: int
    repaired: list[str]
    problems: list[str]
