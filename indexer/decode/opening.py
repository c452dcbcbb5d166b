"""Opens a file with the library that can read it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from indexer.decode import deep, formats, isobmff, tiff
from indexer.decode.limits import raised_limits
from indexer.decode.source import Source
from indexer.errors import UnreadableError, require_extra


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """The picture as it is stored, with all its frames. RAW files need `raw.open_raw`."""
    with source.open() as file, raised_limits():
        yield open_image(file)


def open_image(file: BinaryIO) -> Image.Image:
    file.seek(0)
    head = file.read(64)
    if head[4:8] == b"ftyp":
        _refuse_if_truncated(file)
    if not head.startswith(tiff.BIG_ENDIAN_BIGTIFF):  # Pillow misreads its header.
        with suppress(UnidentifiedImageError):
            return Image.open(file, formats=formats.EVERYDAY_FORMATS)
        with suppress(UnidentifiedImageError):
            return Image.open(file, formats=formats.all_formats())
    if head.startswith(tiff.SIGNATURES):
        image = deep.decode_tiff(file)
        if image is not None:
            return image
    if head.startswith(formats.JXL_SIGNATURES):
        require_extra("pillow_jxl", "jxl", "JPEG XL")
    if head.startswith(b"8BPS"):
        raise UnreadableError("only Photoshop files of 8 bits a sample can be read: export this one as TIFF")
    if head.lstrip().startswith(b"<"):
        raise UnreadableError("a web page or other text, not an image")
    raise UnreadableError("not an image in a known format, or its header is damaged")


def _refuse_if_truncated(file: BinaryIO) -> None:
    """libheif would fill the missing tiles with green, and report no error."""
    share = isobmff.present_share(file)
    if share < 1:
        raise UnreadableError(f"truncated: {int(100 * share)}% of its picture data is there")
