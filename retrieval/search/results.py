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
    # "copy", "same" or "similar". A search by words alone has no verdict.
    match: str | None = None
    # In a search for written words: the line that holds them.
    line: str | None = None
    # In a search by text or concept: whether this is only the nearest photo, and no good match.
    weak: bool | None = None


@dataclass(frozen=True)
class Attribute:
    name: str
    score: float
    box: Box
    # Where the second image shows it.
    other_box: Box | None = None
    # Only a matching region has this: the verdict on the two images.
    match: str | None = None
