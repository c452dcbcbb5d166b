"""Any sample type, transparency and profile, reduced to 8-bit sRGB."""

import io
import math
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from indexer.arrays import Array

_STRIP_PIXELS = 4_000_000


def _white_level(peak: float, is_float: bool) -> float:
    """Files do not say how much of a wide sample they use: 12-bit data often sits in 16 bits."""
    if is_float and peak <= 4:
        return 1.0
    return next((level for level in (255, 1023, 4095, 65535) if peak <= level), peak)


def to_8_bit(samples: Array, peak: float) -> Array:
    scale = 255 / _white_level(peak, samples.dtype.kind == "f")
    return (np.nan_to_num(samples.astype(np.float32)) * scale + 0.5).clip(0, 255).astype(np.uint8)


def peak_of(samples: Array) -> float:
    return float(np.max(samples, where=np.isfinite(samples), initial=0))


def _opaque_rgb(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB")
    layer = image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page


def reduced(image: Image.Image, side: int) -> Image.Image:
    """RGB or CMYK, shrunk by a whole factor. It works in strips, so a huge scan is never copied."""
    factor = max(1, min(image.size) // (2 * side))
    if image.mode in ("RGB", "CMYK") and not image.has_transparency_data:
        return image.reduce(factor) if factor > 1 else image
    rows = max(1, _STRIP_PIXELS // image.width // factor) * factor
    strips = [(0, top, image.width, min(top + rows, image.height)) for top in range(0, image.height, rows)]
    is_deep = image.mode.startswith(("I", "F"))
    peak = max(peak_of(np.asarray(image.crop(strip))) for strip in strips) if is_deep else 0
    result = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    for strip in strips:
        piece = image.crop(strip)
        if is_deep:
            samples = np.asarray(piece)
            hidden = samples == image.info.get("transparency", np.nan)
            piece = Image.fromarray(np.where(hidden, np.uint8(255), to_8_bit(samples, peak)))
        result.paste(_opaque_rgb(piece).reduce(factor), (0, strip[1] // factor))
    return result


@lru_cache(maxsize=16)
def srgb_transform(profile: bytes | None, mode: str) -> Any:
    """None where the pixels are sRGB already, or the profile is of no use."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB"):
            return None
        # NOCACHE makes one transform safe to share between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, TypeError, ImageCms.PyCMSError):
        return None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = srgb_transform(profile, image.mode)
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")
