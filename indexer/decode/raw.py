"""Camera RAW files, through their embedded preview where there is one."""

import io
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from indexer.decode.source import Source

# LibRaw's "flip" as an EXIF orientation.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


class RawPreview(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    orientation: int
    taken: str | None


def open_raw(source: Source, side: int) -> RawPreview | None:
    """None if the file is not RAW after all."""
    import rawpy

    with source.open() as file, suppress(rawpy.LibRawError), rawpy.imread(file) as raw:
        size, orientation = (raw.sizes.width, raw.sizes.height), _ORIENTATIONS[raw.sizes.flip]
        image: Image.Image | None = None
        with suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError, OSError):
            data = raw.extract_thumb().data
            image = Image.open(io.BytesIO(data)) if isinstance(data, bytes) else Image.fromarray(data)
        if image is None or min(image.size) < min(side, *size):
            image = Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
        moment = raw.other.timestamp
        return RawPreview(
            image, size, orientation, moment.date().isoformat() if moment and moment.year > 1970 else None
        )
    return None
