"""A first result, from a folder or from nothing."""

import shlex
from shutil import copyfile

from indexer.errors import LookalikeError
from indexer.locations import cache_folder, canonical
from indexer.samples import sample_photos
from indexer.store import catalog
from indexer.sync.report import IndexReport
from retrieval.collection import Collection
from retrieval.results import Hit


def first_search(collection: Collection, folder: str | None) -> tuple[IndexReport, list[Hit], str]:
    """Also returns the collection that was used, quoted for a shell."""
    if folder:
        report = collection.index(folder)
        with collection.session.database.reading() as connection:
            paths = [row.path for row in catalog.files_under(connection, canonical(folder)) if row.picture]
        if not paths:
            raise LookalikeError(f"there are no readable photos in {folder}")
        return report, collection.search(min(paths), top=5, folder=folder), shlex.quote(str(collection.path))
    (photos := cache_folder() / "demo" / "photos").mkdir(parents=True, exist_ok=True)
    for path in sample_photos().values():
        copyfile(path, photos / path.name)
    with Collection(photos.with_name("collection"), device=collection.session.device) as own:
        return own.index(photos), own.search(photos / "motorcycle_left.png", top=5), shlex.quote(str(own.path))
