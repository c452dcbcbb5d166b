"""A first result, from a folder or from nothing."""

import shlex
from shutil import copyfile

from indexer.errors import LookalikeError
from indexer.locations import cache_folder
from indexer.samples import sample_photos
from indexer.sync.report import IndexReport
from retrieval.collection import Collection
from retrieval.search.results import Hit


def first_search(collection: Collection, folder: str | None) -> tuple[IndexReport, list[Hit], str]:
    """Also returns the collection that was used, quoted for a shell."""
    if folder:
        report = collection.index(folder)
        if not (report.added or report.updated or report.moved or report.unchanged):
            raise LookalikeError(f"there are no readable photos in {folder}")
        first = min(collection.pictures(collection.browse(folder=folder)), key=lambda picture: picture.path)
        return report, collection.search(first.id, top=5, folder=folder), shlex.quote(str(collection.path))
    photos = cache_folder() / "demo" / "photos"
    photos.mkdir(parents=True, exist_ok=True)
    for path in sample_photos().values():
        copyfile(path, photos / path.name)
    with Collection(photos.with_name("collection"), device=collection.device) as own:
        return own.index(photos), own.search(photos / "motorcycle_left.png", top=5), shlex.quote(str(own.path))
