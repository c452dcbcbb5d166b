"""Uploads and thumbnails, each in a bounded cache in memory."""

import io
import re
import threading

from cachetools import LRUCache
from starlette.exceptions import HTTPException

from indexer.decode.source import from_bytes
from indexer.errors import LookalikeError
from indexer.store import catalog
from retrieval.api.operations import Operations
from retrieval.images import open_photo, source_of

MAX_UPLOAD_BYTES = 64 << 20
THUMBNAIL_SIDES = (400, 1280)
_UPLOAD_CACHE_BYTES = 256 << 20
_THUMBNAIL_CACHE_BYTES = 128 << 20


def picture_id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise HTTPException(400, "an image is named by its id")
    return int(text)


class Images:
    """An image is named by a picture's id, or by "u" and an upload's digest; never by a path."""

    def __init__(self, collection: Operations) -> None:
        self._collection = collection
        self._uploads = LRUCache[str, bytes](_UPLOAD_CACHE_BYTES, len)
        self._thumbnails = LRUCache[str, bytes](_THUMBNAIL_CACHE_BYTES, len)
        self._lock = threading.Lock()

    def add_upload(self, data: bytes) -> str:
        self._collection.thumbnail(data, 32)
        name = f"u{from_bytes(data).digest.hex()}"
        with self._lock:
            self._uploads[name] = data
        return name

    def resolve(self, name: str) -> int | bytes:
        if not name.startswith("u"):
            return picture_id(name)
        with self._lock:
            if name not in self._uploads:
                raise HTTPException(404, "that upload has expired: drop the image again")
            return self._uploads[name]

    def facts(self, name: str) -> dict[str, object]:
        if isinstance(image := self.resolve(name), bytes):
            facts = open_photo(self._collection._store, image, 32).facts
            return {"id": name, "path": None, "width": facts.width, "height": facts.height}
        if not (found := self._collection.pictures([image])):
            raise HTTPException(404, "the collection holds no such photo")
        return vars(found[0])

    def digest(self, name: str) -> str:
        if isinstance(image := self.resolve(name), bytes):
            return name[1:]
        with self._collection._store.reading() as connection:
            if not (row := catalog.picture_rows(connection, [image]).get(image)):
                raise HTTPException(404, "the collection holds no such photo")
        return row.digest.hex()

    def cached(self, digest: str, side: int) -> bytes | None:
        with self._lock:
            return self._thumbnails.get(f"{digest}-{side}")

    def render(self, name: str, digest: str, side: int) -> bytes:
        try:
            source = source_of(self._collection._store, self.resolve(name))
            if source.digest.hex() != digest:
                raise LookalikeError("the file has changed since it was indexed")
            image = self._collection.thumbnail(source, side)
        except LookalikeError as error:
            raise HTTPException(404, str(error)) from error
        image.save(buffer := io.BytesIO(), "JPEG", quality=84)
        with self._lock:
            data = self._thumbnails[f"{digest}-{side}"] = buffer.getvalue()
        return data
