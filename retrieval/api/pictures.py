"""Pictures as pixels and as files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from indexer.boxes import Box
from indexer.decode.source import Source, read_source
from indexer.errors import LookalikeError
from indexer.store import catalog
from retrieval.api.base import Base
from retrieval.filters.registry import FILTERS
from retrieval.images import ImageInput, open_photo
from retrieval.options import refuse_unknown

if TYPE_CHECKING:
    from PIL.Image import Image

    from retrieval.pictures import Picture


@dataclass(frozen=True)
class Outline:
    has_photos: bool
    roots: list[str]
    offline: list[str]
    # The features that `index --with` added.
    added_features: list[str]


class PictureMethods(Base):
    def thumbnail(self, image: ImageInput, side: int = 320) -> "Image":
        """Upright sRGB, at most `side` pixels long."""
        return open_photo(self._store, image, side).image

    def locate(self, image: ImageInput, words: str) -> Box:
        """The quarter of the image that the words describe best. The collection needs text features."""
        from retrieval.word_regions import best_window

        return best_window(self._store, self._describer, image, words)

    def files(self, ids: Iterable[int], **filters: Any) -> "dict[int, list[Picture]]":
        """All files of each picture. Those that pass the filters come first, then those that can be reached."""
        from retrieval.filters.selection import filtered
        from retrieval.pictures import earliest, picture_files

        refuse_unknown(FILTERS, filters)
        with self._store.reading() as connection:
            files_by_id = picture_files(connection, map(int, ids))
        with_copies = [files for files in files_by_id.values() if len(files) > 1]
        if with_copies:
            selection = filtered(self._store, self.device, filters).as_ids(self._store)
            for files in with_copies:
                on_the_timeline = earliest(files)
                files.sort(key=lambda file: (not os.path.isfile(file.path), file != on_the_timeline))
                files.sort(key=lambda file: not selection.admitted([file.path]))
        return files_by_id

    def _digest_and_paths(self, picture: int) -> tuple[bytes, list[str]]:
        with self._store.reading() as connection:
            paths = catalog.paths_of(connection, [picture]).get(picture)
            if not paths:
                raise LookalikeError(f"the collection holds no picture {picture}")
            return catalog.picture_rows(connection, [picture])[picture].digest, paths

    def digest(self, picture: int) -> bytes:
        """Identifies the picture's content. Unlike its id, it is the same in every collection."""
        digest, _ = self._digest_and_paths(picture)
        return digest

    def original(self, picture: int, preferred_path: str | None = None) -> Source:
        """A file of the picture that still has the content that was indexed."""
        digest, paths = self._digest_and_paths(picture)
        for path in sorted(paths, key=lambda path: path != preferred_path):
            try:
                source = read_source(path)
            except (OSError, LookalikeError):
                continue
            if source.digest == digest:
                return source
        raise LookalikeError(f"{paths[0]} is offline, or has changed since it was indexed")

    def outline(self) -> Outline:
        """The part of `info` that needs no counting, and so is quick at any size."""
        from indexer.crawl import holds_images

        if not self._store.exists:
            return Outline(False, [], [], [])
        settings = self._store.settings()
        with self._store.reading() as connection:
            roots = sorted(catalog.known_roots(connection))
            with_photos = [root for root in roots if catalog.has_files_under(connection, root)]
            has_photos = catalog.has_pictures(connection)
        offline = [root for root in with_photos if not holds_images(root)]
        return Outline(has_photos, roots, offline, list(settings.optional) if settings else [])
