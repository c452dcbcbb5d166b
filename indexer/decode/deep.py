"""Files that Pillow cannot open or reads as black: float or part-used 16-bit colour, and big-endian BigTIFF."""

from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from indexer.decode.colour import peak_of, to_8_bit
from indexer.decode.limits import refuse_if_too_large
from indexer.decode.tiff import Tiff


def has_16_bit_colour(image: Image.Image) -> bool:
    """To be asked before loading, which drops the decoder's arguments."""
    tiles = getattr(image, "tile", [])
    return image.mode in ("RGB", "RGBA") and bool(tiles) and ";16" in str(tiles[0].args)


def lost_its_samples(image: Image.Image) -> bool:
    """Pillow keeps the top 8 of 16 bits, of which 12-bit data fills four."""
    return np.asarray(image.getextrema())[:3].max() < 16


def decode_tiff(file: BinaryIO) -> Image.Image | None:
    """Upright, since OpenCV turns a TIFF itself."""
    tags = Tiff(file).main
    refuse_if_too_large(tags.get(ExifTags.Base.ImageWidth, 0), tags.get(ExifTags.Base.ImageLength, 0))
    file.seek(0)
    image = decode_deep(file.read())
    if image is not None:
        image.info["icc_profile"] = tags.get(ExifTags.Base.InterColorProfile)
    return image


def decode_deep(data: bytes) -> Image.Image | None:
    from indexer.opencv import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        return None
    if samples.ndim == 2:
        return Image.fromarray(to_8_bit(samples, peak_of(samples)))
    colour = samples[..., 2::-1]
    planes = [to_8_bit(colour, peak_of(colour))]
    if samples.shape[2] == 4:
        alpha = samples[..., 3:]
        planes.append(to_8_bit(alpha, peak_of(alpha)))
    return Image.fromarray(np.concatenate(planes, axis=2))


def decode_heif_at_full_depth(data: bytes) -> Image.Image | None:
    """libheif's own reduction to 8 bits leaves a colour cast, which the steep curves of HDR make visible."""
    import pillow_heif

    picture = pillow_heif.open_heif(data, convert_hdr_to_8bit=False)
    if picture.mode not in ("RGB;16", "RGBA;16"):
        return None
    samples = picture.data
    mode = picture.mode.removesuffix(";16")
    return Image.frombytes(mode, picture.size, samples, "raw", f"{mode};16L", picture.stride)
