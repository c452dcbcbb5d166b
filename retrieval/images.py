"""Whatever a caller may give as an image, turned into a file's bytes or into pixels."""

import io
import os
from typing import TYPE_CHECKING, Any, BinaryIO, Union

import numpy as np

from indexer.arrays import Array
from indexer.decode.source import Source, from_bytes, read_source
from indexer.errors import LookalikeError, UnreadableError, reason_of
from indexer.locations import StrPath, canonical, first_reachable
from indexer.store import catalog
from indexer.store.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image

    from indexer.decode.photo import Photo

# A path, the id of an indexed picture, an image file as bytes or open, a Pillow image, or an array of pixels.
ImageInput = Union[StrPath, int, "np.integer[Any]", bytes, BinaryIO, "Image", Array, Source]
# The same, reduced to a canonical path, an id, or a file in memory.
Located = str | int | Source

NAMELESS = "-"


def _from_array(pixels: Array) -> "Image":
    from PIL import Image

    from indexer.decode.colour import peak_of, to_8_bit

    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if not is_picture or not pixels.size or pixels.dtype.kind not in "buif":
        raise LookalikeError(
            f"an image array holds numbers as [rows, columns] or [rows, columns, 3 or 4], not {pixels.shape}"
        )
    if pixels.dtype.kind == "b":
        pixels = pixels.astype(np.float32)
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else to_8_bit(pixels, peak_of(pixels)))


def _as_file(image: "Image") -> bytes:
    """An uncompressed TIFF, which keeps the colour profile and any depth."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.has_transparency_data:
        upright = upright.convert("RGBA")
    buffer = io.BytesIO()
    upright.save(buffer, "TIFF", compression="raw")
    return buffer.getvalue()


def _whole_content(file: Any) -> bytes:
    """From its start, as Pillow reads it, since it has often just been written."""
    if file.seekable():
        file.seek(0)
    return file.read()


def located(image: ImageInput) -> Located:
    """An open file is read here, so whoever uses an image twice calls this first."""
    if isinstance(image, Source):
        return image
    if isinstance(image, str | os.PathLike):
        return canonical(image)
    if isinstance(image, int | np.integer) and not isinstance(image, bool):
        return int(image)
    if isinstance(image, bytes | bytearray | memoryview):
        return from_bytes(bytes(image))
    if isinstance(image, np.ndarray):
        return from_bytes(_as_file(_from_array(image)))
    from PIL.Image import Image

    if isinstance(image, Image):
        return from_bytes(_as_file(image))
    if hasattr(image, "read") and not isinstance(image, io.TextIOBase):
        return from_bytes(_whole_content(image))
    kinds = "a path, an id, bytes, a binary file, a Pillow image or an array"
    raise LookalikeError(f"an image is {kinds}, not {type(image).__name__}")


def image_list(images: Any) -> list[ImageInput]:
    """One image or several, as a list."""
    if isinstance(images, np.ndarray):
        is_one = images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    else:
        is_one = isinstance(images, str | bytes | bytearray | memoryview | Source) or hasattr(images, "read")
    return [images] if is_one or not hasattr(images, "__iter__") else list(images)


def path_of(store: Store, picture: int) -> str:
    """A file that is there, if the picture has one."""
    with store.reading() as connection:
        paths = catalog.paths_of(connection, [picture]).get(picture) if 0 < picture < 2**63 else None
    if not paths:
        raise LookalikeError(f"the collection holds no picture {picture}")
    return first_reachable(paths) or paths[0]


def source_of(store: Store, image: ImageInput) -> Source:
    place = located(image)
    if isinstance(place, Source):
        return place
    path = path_of(store, place) if isinstance(place, int) else place
    try:
        return read_source(path)
    except (OSError, UnreadableError) as error:
        raise UnreadableError(f"cannot read {path} ({reason_of(error)}): give the path of an image file") from error


def unusable(name: str, reason: object) -> UnreadableError:
    return UnreadableError(f"cannot use {'the image' if name == NAMELESS else name}: {reason}")


def open_photo(store: Store, image: ImageInput, side: int) -> "Photo":
    """Upright, and at most `side` pixels long."""
    from indexer.decode.photo import decode

    source = source_of(store, image)
    try:
        photo = decode(source, side * 3 // 4)
    except (LookalikeError, MemoryError) as error:
        raise unusable(source.name, reason_of(error)) from error
    photo.image.thumbnail((side, side))
    # A plain copy, so that no EXIF or profile follows the pixels into a thumbnail.
    plain = photo.image.copy()
    plain.info.clear()
    return photo._replace(image=plain)
