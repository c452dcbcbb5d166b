"""What an indexing run did."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass
class IndexReport:
    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    # Video files, which are skipped.
    videos: int = 0
    # Files that hold no usable picture, whether this run or an earlier one found out.
    failed: list[Problem] = field(default_factory=list)
    # Indexed by this run, though part of the picture is missing.
    damaged: list[Problem] = field(default_factory=list)
    # Folders that could not be seen. They keep their photos.
    offline: list[Problem] = field(default_factory=list)
