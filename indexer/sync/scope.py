"""Which folders a run covers, and what lies in them now."""

import os
from collections.abc import Sequence

from indexer.crawl import Survey, crawl
from indexer.errors import LookalikeError
from indexer.locations import cache_folder, is_within
from indexer.store import catalog
from indexer.store.store import Store
from indexer.sync.raw_pairs import drop_paired_raws


def _own_folders(store: Store) -> list[str]:
    return [os.path.realpath(store.folder), os.path.realpath(cache_folder())]


def remember_roots(store: Store, paths: Sequence[str], excludes: Sequence[str] | None, nested: bool) -> None:
    """Unless `nested`, a folder inside a known one becomes no root of its own. A file never does."""
    with store.writing() as connection:
        roots = catalog.known_roots(connection)
        if not paths and not roots:
            raise LookalikeError("the collection knows no folder yet: run lookalike index FOLDER")
        own_folder = {os.path.realpath(store.folder)}
        for path in paths:
            if not os.path.exists(path) and path not in roots and not catalog.has_files_under(connection, path):
                raise LookalikeError(f"there is no file or folder {path}")
            if is_within(path, own_folder):
                raise LookalikeError(f"{path} lies in the collection itself: keep photos and collection apart")
        for path in paths or list(roots):
            is_new = path not in roots and os.path.exists(path)
            if is_new and (not nested or os.path.isfile(path)) and is_within(path, roots):
                continue
            if is_new or (excludes is not None and path in roots):
                roots[path] = [pattern for pattern in excludes or () if pattern]
                catalog.put_root(connection, path, roots[path])


def survey(store: Store, paths: Sequence[str]) -> tuple[list[str], Survey]:
    """Crawls the paths, or else every root. Returns the outermost paths covered, and what was found."""
    with store.reading() as connection:
        roots = catalog.known_roots(connection)
        mounts = catalog.known_mounts(connection)
    asked = set(paths or roots)
    tops = asked | {root for root in roots if is_within(root, asked)}
    found = crawl(tops, roots, {mount for mount in mounts if is_within(mount, tops)}, _own_folders(store))
    if found.mounts - mounts:
        with store.writing() as connection:
            catalog.put_mounts(connection, found.mounts)
    drop_paired_raws(found, store)
    outermost = [top for top in tops if top == os.path.dirname(top) or not is_within(os.path.dirname(top), tops)]
    return outermost, found


def photo_files(store: Store, paths: Sequence[str]) -> dict[str, str]:
    """The stamps of the images at or under canonical paths, which need not be indexed and stay so."""
    for path in paths:
        if not os.path.exists(path):
            raise LookalikeError(f"there is no file or folder {path}")
    found = crawl(paths, avoid=_own_folders(store))
    drop_paired_raws(found)
    return found.stamps
