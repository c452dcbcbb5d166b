"""What classifiers return. `--json` prints the same fields."""

from dataclasses import dataclass

from indexer.boxes import Box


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
