"""The images that the API can name: a picture by its id, or an upload by "u" and its digest. Never a path."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cachetools import LRUCache
from starlette.exceptions import HTTPException

from indexer.decode.photo import decode
from indexer.decode.source import Source, from_bytes
from indexer.errors import LookalikeError
from indexer.store.thumbnails import ThumbnailCache
from retrieval.api.operations import Operations
from retrieval.images import unusable

THUMBNAIL_SIDES = {"small": 400, "large": 1280, "full": 8192}
_KEPT_SIDES = (THUMBNAIL_SIDES["small"], THUMBNAIL_SIDES["large"])
_JPEG_QUALITY = 84
_UPLOAD_CACHE_BYTES = 256 << 20


def picture_id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise HTTPException(400, "an image is named by its id")
    return int(text)


def is_upload(name: str) -> bool:
    return name.startswith("u")


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except LookalikeError as error:
        raise HTTPException(404, str(error)) from error


@dataclass(frozen=True)
class Upload:
    source: Source
    width: int
    height: int


class Images:
    def __init__(self, collection: Operations) -> None:
        self._collection = collection
        self._thumbnails = ThumbnailCache(collection.path, THUMBNAIL_SIDES["small"])
        self._uploads = LRUCache[str, Upload](_UPLOAD_CACHE_BYTES, lambda upload: upload.source.size)
        self._uploads_lock = threading.Lock()

    def add_upload(self, data: bytes) -> str:
        """Uploads stay in memory, and so do not outlast the server."""
        source = from_bytes(data)
        try:
            facts = decode(source, 32).facts
        except LookalikeError as error:
            raise unusable(source.name, error) from error
        name = f"u{source.digest.hex()}"
        with self._uploads_lock:
            self._uploads[name] = Upload(source, facts.width, facts.height)
        return name

    def upload(self, name: str) -> Upload:
        with self._uploads_lock:
            if name not in self._uploads:
                raise HTTPException(404, "that upload has expired: drop the image again")
            return self._uploads[name]

    def resolve(self, name: str) -> int | Source:
        """As `Collection` takes it."""
        return self.upload(name).source if is_upload(name) else picture_id(name)

    def digest(self, name: str) -> bytes:
        if is_upload(name):
            return self.upload(name).source.digest
        with _or_not_found():
            return self._collection.digest(picture_id(name))

    def original(self, name: str, preferred_path: str | None = None) -> Source:
        if is_upload(name):
            return self.upload(name).source
        with _or_not_found():
            return self._collection.original(picture_id(name), preferred_path)

    def kept_thumbnail(self, digest: bytes, side: int) -> bytes | None:
        return self._thumbnails.get(digest, side)

    def render_thumbnail(self, name: str, side: int) -> bytes:
        source = self.original(name)
        with _or_not_found():
            image = self._collection.thumbnail(source, side)
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=_JPEG_QUALITY)
        if side in _KEPT_SIDES and not is_upload(name):
            self._thumbnails.put(source.digest, side, buffer.getvalue())
        return buffer.getvalue()
