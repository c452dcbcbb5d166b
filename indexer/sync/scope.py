"""Which folders a run covers, and what lies in them now."""

import os
from collections.abc import Sequence

from indexer.crawl import Crawler, Survey
from indexer.errors import LookalikeError
from indexer.locations import cache_folder, lineage
from indexer.store import catalog
from indexer.store.database import Database


def _is_within(path: str, folders: set[str] | dict[str, list[str]]) -> bool:
    return any(folder in folders for folder in lineage(path))


def survey(
    database: Database, paths: Sequence[str], excludes: Sequence[str] | None, in_passing: bool
) -> tuple[list[str], Survey]:
    """Remembers the paths as roots, and crawls them. Returns the outermost paths covered, and what was found.

    A path indexed `in_passing`, for a search or for training, becomes no root of its own inside a known one.
    """
    own = os.path.realpath(database.folder)
    with database.writing() as connection:
        roots, mounts = catalog.known_roots(connection), catalog.known_mounts(connection)
        if not paths and not roots:
            raise LookalikeError("the collection knows no folder yet: run lookalike index FOLDER")
        for path in paths:
            if not os.path.exists(path) and path not in roots and not any(catalog.files_under(connection, path)):
                raise LookalikeError(f"there is no file or folder {path}")
            if _is_within(path, {own}):
                raise LookalikeError(f"{path} lies in the collection itself: keep photos and collection apart")
        for path in paths or list(roots):
            is_new = path not in roots and os.path.exists(path)
            if is_new and (in_passing or os.path.isfile(path)) and _is_within(path, roots):
                continue
            if is_new or (excludes is not None and path in roots):
                roots[path] = [pattern for pattern in excludes or () if pattern]
                catalog.put_root(connection, path, roots[path])
    asked = set(paths or roots)
    tops = asked | {root for root in roots if _is_within(root, asked)}
    avoided = [own, os.path.realpath(cache_folder())]
    found = Crawler(roots, {mount for mount in mounts if _is_within(mount, tops)}, avoided).crawl(tops)
    if found.mounts - mounts:
        with database.writing() as connection:
            catalog.put_mounts(connection, found.mounts)
    return [top for top in tops if top == os.path.dirname(top) or not _is_within(os.path.dirname(top), tops)], found
