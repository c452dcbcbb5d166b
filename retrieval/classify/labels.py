"""Labels by path, from class folders, a table or a mapping."""

import os
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from indexer.crawl import crawl
from indexer.errors import LookalikeError
from indexer.locations import StrPath, canonical
from indexer.progress import log

MAX_CLASSES = 2000
MAX_NAME_LENGTH = 200

# A label, several, or a sign for each: 1 if it applies, 0 if the picture counts neither for nor against it.
PathLabels = str | Sequence[str] | Mapping[str, int]
# The keys of a mapping are paths or picture ids.
LabelSource = StrPath | Mapping[Any, PathLabels]


def clean_name(name: str, kind: str) -> str:
    text = unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()
    cleaned = " ".join(text.replace("\0", " ").split())
    if not 0 < len(cleaned) <= MAX_NAME_LENGTH:
        raise LookalikeError(
            f"a {kind} needs 1 to {MAX_NAME_LENGTH} characters, and {cleaned[:30]!r} has {len(cleaned)}"
        )
    return cleaned


def _from_folders(folder: str) -> dict[str, list[str]]:
    """Each class is crawled alone, so that links to one photo from two classes give it both labels."""
    labels: dict[str, list[str]] = {}
    names = {os.path.relpath(path, folder).split(os.sep)[0] for path in crawl([folder]).stamps}
    classes = [name for name in sorted(names) if os.path.isdir(os.path.join(folder, name))]
    if not classes:
        raise LookalikeError(f"{folder} has no class folders with photos: make one for each class, like {folder}/cats")
    if loose := len(names) - len(classes):
        log.warning("%d photos lie in %s outside any class folder, and are left out", loose, folder)
    for name in classes:
        for path in crawl([canonical(os.path.join(folder, name))]).stamps:
            labels.setdefault(path, []).append(name)
    return labels


def read_labels(source: LabelSource) -> dict[str | int, dict[str, int]]:
    """Signs by canonical path or id. Labels that differ only in letter case are one, spelled the commonest way."""
    given: Mapping[Any, PathLabels]
    if isinstance(source, Mapping):
        given = source
    elif os.path.isdir(path := canonical(source)):
        given = _from_folders(path)
    elif os.path.isfile(path):
        from retrieval.classify.label_table import read_label_table

        given = read_label_table(Path(path))
    else:
        raise LookalikeError(f"there is no folder or table {path}")
    entries = []
    for file, names in given.items():
        key = file if isinstance(file, int) else canonical(file)
        if isinstance(key, str) and not os.path.isfile(key):
            raise LookalikeError(f"the labelled file {key} does not exist")
        signs = names if isinstance(names, Mapping) else dict.fromkeys([names] if isinstance(names, str) else names, 1)
        entries += [(key, clean_name(name, "label"), sign) for name, sign in signs.items()]
    spellings: dict[str, str] = {}
    for name, _ in Counter(name for _, name, _ in entries).most_common():
        spellings.setdefault(name.casefold(), name)
    if len(spellings) > MAX_CLASSES:
        raise LookalikeError(f"{len(spellings)} classes are more than the limit of {MAX_CLASSES}")
    labels: dict[str | int, dict[str, int]] = {}
    for key, name, sign in entries:
        labels.setdefault(key, {})[spellings[name.casefold()]] = sign
    return labels
