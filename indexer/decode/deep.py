"""Colour files with float or part-used 16-bit samples, which Pillow cannot open or reads as black."""

import numpy as np
from PIL import Image

from indexer.decode.colour import peak_of, to_8_bit

TIFF_SIGNATURES = (b"II*\0", b"MM\0*")


def has_16_bit_colour(image: Image.Image) -> bool:
    """To be asked before loading, which drops the decoder's arguments."""
    return image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in getattr(image, "tile", [])[:1])


def lost_its_samples(image: Image.Image) -> bool:
    """Pillow keeps the top 8 of 16 bits, of which 12-bit data fills four."""
    return np.asarray(image.getextrema())[:3].max() < 16


def decode_deep(data: bytes) -> Image.Image | None:
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        return None
    if samples.ndim == 2:
        return Image.fromarray(to_8_bit(samples, peak_of(samples)))
    planes = [samples[..., 2::-1]] + ([samples[..., 3:]] if samples.shape[2] == 4 else [])
    return Image.fromarray(np.concatenate([to_8_bit(plane, peak_of(plane)) for plane in planes], axis=2))
