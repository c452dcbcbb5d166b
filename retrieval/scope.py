"""The part of a collection that a command looks at."""

from collections.abc import Iterable

from indexer.errors import LookalikeError
from indexer.locations import StrPath, lineage, spellings
from indexer.store import catalog
from indexer.store.database import Transaction
from indexer.store.features import pictures_with
from indexer.store.store import Store


class Scope:
    """Folders and files by their canonical paths, less those in `without`. No paths stand for the whole collection."""

    def __init__(self, paths: Iterable[str] = (), without: Iterable[str] = ()) -> None:
        self._paths = frozenset(paths)
        self._without = frozenset(without)

    @property
    def is_everything(self) -> bool:
        return not self._paths and not self._without

    def __contains__(self, path: str) -> bool:
        """Where one folder lies in another, the inner one decides."""
        if not self.is_everything:
            for folder in lineage(path):
                if folder in self._without:
                    return False
                if folder in self._paths:
                    return True
        return not self._paths

    def files(self, connection: Transaction) -> dict[str, int]:
        """The picture of each indexed file, in the order of the paths."""
        tops = self._paths or catalog.known_roots(connection)
        rows = [row for top in tops for row in catalog.files_under(connection, top) if row.picture]
        return dict(sorted((row.path, row.picture) for row in rows if row.path in self))

    def described_files(self, store: Store) -> dict[str, int]:
        """Those whose pictures have descriptors. There must be some."""
        space = store.features().richest_space
        with store.reading() as connection:
            described = set(pictures_with(connection, *space.features))
            files = {path: picture for path, picture in self.files(connection).items() if picture in described}
        if not files:
            raise LookalikeError(f"there are no photos in {min(self._paths, default='the rest of the collection')}")
        return files


def indexed_spelling(store: Store, path: StrPath) -> str | None:
    """The name under which the collection knows photos at or below `path`, if it knows any."""
    if not store.exists:
        return None
    with store.reading() as connection:
        return next((name for name in spellings(path) if catalog.has_files_under(connection, name)), None)
