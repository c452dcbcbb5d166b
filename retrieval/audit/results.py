"""What `Collection.audit` and `Collection.clusters` return."""

from dataclasses import dataclass

PROBLEMS = ("label", "outlier", "leak", "duplicate")


@dataclass(frozen=True)
class Finding:
    path: str
    problem: str
    # From 0 to 1. Scores of different problems are not comparable.
    score: float
    id: int
    # The image to hold it against: the nearest one with the likelier label, its nearest neighbour, its twin in the
    # other folder, or the keeper of its duplicates.
    other: str | None = None
    # The label that seems wrong, and the one that seems right.
    label: str | None = None
    likelier: str | None = None

    @property
    def relabelling(self) -> str:
        """What seems wrong with the label, in words."""
        if self.label is None:
            return f"may also be {self.likelier}"
        if self.likelier is None:
            return f"may not be {self.label}"
        return f"labelled {self.label}, looks like {self.likelier}"


@dataclass(frozen=True)
class Cluster:
    # The most typical first.
    paths: list[str]
    # The ImageNet class that its pictures show, if they clearly show one.
    name: str | None
