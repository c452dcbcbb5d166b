"""Reads labels from folders: a photo's class is the folder that holds it."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from indexer.crawl import crawl
from indexer.errors import LookalikeError
from indexer.locations import canonical
from indexer.progress import log
from retrieval.classify.names import name_key

# Folders of these names part a data set, so train/cat and val/cat are one class.
_SPLITS = frozenset({"train", "training", "val", "valid", "validation", "test", "testing", "trainval"})

# The names of the folders from the labelled folder down to a class folder.
Branch = tuple[str, ...]


def read_class_folders(folder: str, known_classes: Collection[str] = ()) -> dict[str, list[str]]:
    """Labels by path. Where a folder's name can be read as one of `known_classes`, it is."""
    branches = _branches_by_photo(folder)
    distinct = {branch for found in branches.values() for branch in found}
    names = _class_names(distinct)
    known = {name_key(name): name for name in known_classes}
    for branch in distinct:
        names[branch] = _known_name(branch, known) or names[branch]
    if not known and any(len(branch) > 1 for branch in distinct):
        deepest = max(sorted(distinct), key=len)
        log.warning(
            "The class folders are nested, so the classes are the %d folders that hold the photos: %s is the class %s",
            len(distinct),
            os.path.join(*deepest),
            names[deepest],
        )
    return {path: [names[branch] for branch in found] for path, found in branches.items()}


def _branches_by_photo(folder: str) -> dict[str, list[Branch]]:
    """Each top folder is crawled alone, so that links to one photo from two classes give it both labels."""
    top_names = {_branch(path, folder)[0] for path in crawl([folder]).stamps}
    top_folders = [name for name in sorted(top_names) if os.path.isdir(os.path.join(folder, name))]
    if not top_folders:
        raise LookalikeError(f"{folder} has no class folders with photos: make one for each class, like {folder}/cats")
    loose_photos = len(top_names) - len(top_folders)
    if loose_photos:
        log.warning("%d photos lie in %s outside any class folder, and are left out", loose_photos, folder)
    branches = defaultdict(list)
    for name in top_folders:
        top = canonical(os.path.join(folder, name))
        for path in crawl([top]).stamps:
            branches[path].append((name, *_branch(path, top)[:-1]))
    return branches


def _branch(path: str, folder: str) -> Branch:
    return tuple(os.path.relpath(path, folder).split(os.sep))


def _without_splits(branch: Branch) -> Branch:
    return tuple(name for name in branch if name.casefold() not in _SPLITS) or branch


def _class_names(branches: Iterable[Branch]) -> dict[Branch, str]:
    """The last folder's name, or the whole branch where two would share a name, as in Apple/Red and Pepper/Red."""
    cleaned = {branch: _without_splits(branch) for branch in branches}
    distinct = {tuple(map(name_key, branch)) for branch in cleaned.values()}
    uses = Counter(branch[-1] for branch in distinct)
    names = {}
    for branch, parts in cleaned.items():
        is_shared = uses[name_key(parts[-1])] > 1
        names[branch] = "/".join(parts) if is_shared else parts[-1]
    return names


def _known_name(branch: Branch, known: dict[str, str]) -> str | None:
    """The whole branch, or else the innermost of its folders, that is a known class."""
    parts = _without_splits(branch)
    for name in ("/".join(parts), *reversed(parts)):
        if name_key(name) in known:
            return known[name_key(name)]
    return None
