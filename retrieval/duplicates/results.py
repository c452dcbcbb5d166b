"""What `Collection.duplicates` returns."""

from dataclasses import dataclass

from retrieval.pictures import Picture


@dataclass(frozen=True)
class DuplicateGroup:
    """Files that hold one picture, the keeper first. A scene has no keeper and no extras."""

    paths: list[str]
    # "exact" (the same bytes), "copy" (saved again) or "scene" (other shots or edits).
    kind: str
    pictures: list[Picture]
    # All of these can be deleted with nothing lost.
    extras: list[str]
    # Why the first file is the keeper.
    reason: str
    # The files that are neither the keeper nor extras, each with the reason why it must stay.
    kept: dict[str, str]
    spare_bytes: int

    def role_of(self, path: str) -> tuple[str | None, str | None]:
        """One of "keeper", "stays" and "extra", and the reason for the first two. A scene has no roles."""
        if self.kind == "scene":
            return None, None
        if path == self.paths[0]:
            return "keeper", self.reason
        if path in self.kept:
            return "stays", self.kept[path]
        return "extra", None
