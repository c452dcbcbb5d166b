"""Picks a group's keeper, and says which other files can go. Each extra is checked against the keeper itself."""

import filecmp
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from indexer.clutter import in_application_library
from retrieval.duplicates.contents import Contents
from retrieval.duplicates.examiner import Compare
from retrieval.duplicates.files import Candidate, File, without_other_names
from retrieval.duplicates.lineage import Better
from retrieval.duplicates.preferences import Preferences
from retrieval.duplicates.results import DuplicateGroup


@dataclass(frozen=True)
class Adviser:
    contents: Mapping[int, Contents]
    preferences: Preferences
    # The user's choices: a serial number by picture and path, and picture ids.
    chosen: Mapping[tuple[int, str], int]
    dismissed: Set[int]

    def advise(self, group: Sequence[Candidate], compare: Compare) -> DuplicateGroup | None:
        """`group` starts with its best picture. None if it has only one file, or was dismissed."""
        files = self._ordered_files(group)
        if len(files) < 2 or all(member.id in self.dismissed for member in group):
            return None
        members = {member.id: member for member in group}
        keeper, *others = files
        best = members[keeper.picture.id]
        losses = {member.id: self._loss_in_content(member, best, compare) for member in group}
        extras = []
        kept = {}
        for file in others:
            reason_to_stay = losses[file.picture.id] or self._loss_beside_content(file, keeper)
            if reason_to_stay:
                kept[file.path] = reason_to_stay
            else:
                extras.append(file)
        return DuplicateGroup(
            paths=[file.path for file in files],
            kind="exact" if len(group) == 1 else "copy",
            pictures=[file.picture for file in files],
            extras=[file.path for file in extras],
            reason=self._reason(files, members, compare),
            kept=kept,
            # A file with another hard link stays on the disk.
            spare_bytes=sum(file.picture.size for file in extras if file.status.st_nlink <= 1),
        )

    def _serial(self, file: File) -> int:
        return self.chosen.get((file.picture.id, file.path), 0)

    def _ordered_files(self, group: Sequence[Candidate]) -> list[File]:
        files = [file for member in group for file in sorted(member.files, key=self.preferences.rank)]
        latest_choice = max(files, key=self._serial)
        return without_other_names([latest_choice, *files])

    def _loss_in_content(self, member: Candidate, best: Candidate, compare: Compare) -> str | None:
        if member is best:
            return None
        verdict = compare(best, member)
        contents = self.contents[member.id]
        lacking = sorted({one.kind for one in contents.annotations - self.contents[best.id].annotations})
        if not verdict.is_copy:
            return "It differs from the keeper."
        if verdict.better == Better.SECOND or (best.is_damaged and not member.is_damaged):
            return "It has more detail than the keeper."
        if contents.hidden_parts:
            return f"It holds {' and '.join(contents.hidden_parts)}."
        if verdict.better == Better.NEITHER:
            return "It may have detail that the keeper lacks."
        if lacking:
            return f"The keeper lacks its {', '.join(lacking)}."
        return None

    def _loss_beside_content(self, file: File, keeper: File) -> str | None:
        if file.picture.id in self.dismissed:
            return "You dismissed it."
        if in_application_library(file.path):
            return "It is in a photo application's library."
        if file.is_link:
            return "It is only a link."
        if not all(_has_the_like_of(keeper, companion) for companion in file.companions):
            return "The keeper lacks its sidecar file."
        # This date may come from the file's name or its last edit. A later one only tells when the copy was made.
        taken = file.picture.taken
        if taken and (keeper.picture.taken is None or taken < keeper.picture.taken):
            return "The keeper lacks its date."
        return None

    def _reason(self, files: Sequence[File], members: Mapping[int, Candidate], compare: Compare) -> str:
        keeper = files[0]
        best = members[keeper.picture.id]
        others = [member for member in members.values() if member is not best]
        if self._serial(keeper):
            return "You chose it."
        if not others:
            return f"The files are identical. {self.preferences.reason(keeper, files[1])}"
        rival = max(others, key=lambda member: member.pixels)
        if rival.is_damaged and not best.is_damaged:
            return "It is whole."
        if rival.pixels < best.pixels:
            return "It has the most pixels."
        better = compare(best, rival).better
        if better == Better.NEITHER:
            return "No other file is clearly better."
        if rival.pixels > best.pixels:
            return "It has all the detail: the larger file was enlarged."
        if better == Better.EITHER:
            rival_file = min(rival.files, key=self.preferences.rank)
            return f"Another file has the same detail. {self.preferences.reason(keeper, rival_file)}"
        return "It is the closest to the original."


def _has_the_like_of(keeper: File, companion: str) -> bool:
    try:
        return any(own == companion or filecmp.cmp(own, companion, shallow=False) for own in keeper.companions)
    except OSError:
        return False
