"""What the search for duplicates returns. `--json` prints the same fields."""

from dataclasses import dataclass

from retrieval.pictures import Picture


@dataclass(frozen=True)
class DuplicateGroup:
    """Best copy first."""

    paths: list[str]
    # "exact" (the same bytes), "copy" (edited) or "scene" (different shots).
    kind: str
    pictures: list[Picture]
