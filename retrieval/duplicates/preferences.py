"""Which of several files with the same detail is most likely the original."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from indexer.clutter import in_application_library
from retrieval.duplicates.contents import Contents
from retrieval.duplicates.files import File

# What file managers and browsers add to the name of a copy, in several languages.
_COPY_NAME = re.compile(r"(?<![a-z])(copy|kopie|kopia|copie|copia|cópia|копия)(?![a-z])|副本|コピー|\(\d\d?\)$", re.I)
_NOTHING_KNOWN = Contents(size=0)


def _is_named_like_a_copy(file: File) -> bool:
    stem = os.path.splitext(os.path.basename(file.path))[0]
    return _COPY_NAME.search(stem) is not None


class _Preference(NamedTuple):
    reason: str
    # The lowest wins.
    key: Callable[[File, Contents], Any]


_PREFERENCES = (
    _Preference("It is the file itself, and no link.", lambda file, _: file.is_link),
    _Preference("It has the most metadata.", lambda _, contents: (-len(contents.annotations), -contents.exif_tags)),
    _Preference("It is in a photo application's library.", lambda file, _: not in_application_library(file.path)),
    _Preference("It has a sidecar file.", lambda file, _: -len(file.companions)),
    _Preference("It has the earliest date.", lambda file, _: (file.picture.taken is None, file.picture.taken or "")),
    _Preference("It is not named like a copy.", lambda file, _: _is_named_like_a_copy(file)),
    _Preference("It holds the same in fewer bytes.", lambda file, _: file.picture.size),
    _Preference("It is the oldest file.", lambda file, _: file.status.st_mtime_ns),
    _Preference("It has the shortest path.", lambda file, _: len(file.path)),
    _Preference("It comes first by name.", lambda file, _: file.path),
)


class Preferences:
    def __init__(self, contents: Mapping[int, Contents]) -> None:
        """Exact copies are never opened, and have no contents."""
        self._contents = contents

    def rank(self, file: File) -> list[Any]:
        contents = self._contents.get(file.picture.id, _NOTHING_KNOWN)
        return [preference.key(file, contents) for preference in _PREFERENCES]

    def reason(self, winner: File, loser: File) -> str:
        keys = zip(_PREFERENCES, self.rank(winner), self.rank(loser))
        return next(preference.reason for preference, own, other in keys if own != other)
