"""Camera RAW files, through their embedded preview where there is one."""

import io
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from indexer.decode import formats, tiff
from indexer.decode.exif import tolerating_damage
from indexer.decode.source import Source
from indexer.errors import UnreadableError, require_extra

CR3_BRAND = b"ftypcrx "
_SIGNATURES = (*tiff.RAW_SIGNATURES, b"FUJIFILMCCD-RAW", b"\0MRM", b"FOVb", b"II\x1a\0\0\0HEAPCCDR")
# The photometric interpretations of sensor data: a colour filter array, and linear RAW.
_SENSOR_DATA = (32803, 34892)
# LibRaw's "flip" as an EXIF orientation.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
# A smaller preview is a mere thumbnail, and never stands for the picture.
_SMALLEST_PREVIEW = 224


class RawPreview(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    orientation: int


def has_raw_signature(head: bytes) -> bool:
    is_cr2 = head.startswith(b"II*\0") and head[8:11] == b"CR\2"
    return is_cr2 or head.startswith(_SIGNATURES) or head[4:].startswith(CR3_BRAND)


def is_raw(source: Source) -> bool:
    """By content. Many RAW formats are TIFF files whose first picture is a thumbnail."""
    with source.open() as file:
        head = file.read(32)
        if has_raw_signature(head):
            return True
        if head.startswith(tiff.SIGNATURES):
            with tolerating_damage():
                return _holds_sensor_data(tiff.Tiff(file))
    return False


def _holds_sensor_data(structure: tiff.Tiff) -> bool:
    if ExifTags.Base.DNGVersion in structure.main:
        return True
    directories = [structure.main, *structure.linked(ExifTags.Base.SubIFDs)]
    return any(directory.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_DATA for directory in directories)


def open_raw(source: Source, side: int) -> RawPreview | None:
    """None if the file is not RAW, whatever its name says."""
    is_certain = is_raw(source)
    if not is_certain and formats.suffix_of(source.name) not in formats.RAW_SUFFIXES:
        return None
    require_extra("rawpy", "raw", "camera RAW")
    import rawpy

    with source.open() as file:
        try:
            raw = rawpy.imread(file)
        except (rawpy.LibRawFileUnsupportedError, rawpy.LibRawIOError) as error:
            if is_certain:
                raise UnreadableError("a RAW file that is damaged, or from a camera that is not supported") from error
            return None
        with raw:
            # Read first: developing the picture changes them.
            sizes = raw.sizes
            image = _best_picture(raw, min(side, sizes.width, sizes.height))
    return RawPreview(image, (sizes.width, sizes.height), _ORIENTATIONS[sizes.flip])


def _best_picture(raw: Any, side: int) -> Image.Image:
    import rawpy

    preview = _preview_of(raw)
    if preview is not None and min(preview.size) >= side:
        return preview
    try:
        return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
    except rawpy.LibRawUnsufficientMemoryError as error:
        raise MemoryError from error
    except rawpy.LibRawError as error:
        if preview is not None and min(preview.size) >= _SMALLEST_PREVIEW:
            return preview
        raise UnreadableError("a RAW file with no preview of useful size, whose sensor data cannot be read") from error


def _preview_of(raw: Any) -> Image.Image | None:
    with tolerating_damage():
        data = raw.extract_thumb().data
        return Image.open(io.BytesIO(data), formats=["JPEG"]) if isinstance(data, bytes) else Image.fromarray(data)
    return None


def embedded_preview(source: Source) -> Image.Image | None:
    import rawpy

    with source.open() as file, rawpy.imread(file) as raw:
        return _preview_of(raw)


def unpacked_timestamp(source: Source) -> str | None:
    """Slow, because rawpy unpacks the sensor data before it answers."""
    import rawpy

    with source.open() as file, rawpy.imread(file) as raw:
        moment = raw.other.timestamp
    return moment.isoformat() if moment.year > 1970 else None
