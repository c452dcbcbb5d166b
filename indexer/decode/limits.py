"""How large a picture may be. Pillow's own limits are global, so they are raised only while a file is open."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, PngImagePlugin

from indexer.errors import UnreadableError

# Pillow's limit lies below a 200-megapixel phone photo.
MAX_PIXELS = 500_000_000
# Editors keep a picture's history in its XMP, which outgrows Pillow's limit of 1 MB.
MAX_METADATA_BYTES = 64 << 20
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"


def refuse_if_too_large(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width}x{height} is {TOO_LARGE}")


class _PillowLimits:
    """The first thread to arrive raises them, and the last one to leave puts the host's values back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def acquire(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._host_pixels = Image.MAX_IMAGE_PIXELS
                self._host_text = PngImagePlugin.MAX_TEXT_CHUNK
                Image.MAX_IMAGE_PIXELS = self._host_pixels and max(self._host_pixels, MAX_PIXELS)
                PngImagePlugin.MAX_TEXT_CHUNK = max(self._host_text, MAX_METADATA_BYTES)

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                Image.MAX_IMAGE_PIXELS = self._host_pixels
                PngImagePlugin.MAX_TEXT_CHUNK = self._host_text


_limits = _PillowLimits()


@contextmanager
def raised_limits() -> Iterator[None]:
    _limits.acquire()
    try:
        yield
    finally:
        _limits.release()
