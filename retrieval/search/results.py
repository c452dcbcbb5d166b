"""What searches and explanations return. `--json` prints the same fields."""

from dataclasses import dataclass

from indexer.boxes import Box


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
