"""Pictures whose colour is named by code points (nclx, cICP) and not by a profile: HDR, and wide gamuts."""

from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from indexer.arrays import Array
from indexer.decode import isobmff, png
from indexer.decode.exif import tolerating_damage

# Code points of ITU-T H.273.
_PQ = 16
_HLG = 18
_BT2020 = 9
_DISPLAY_P3 = 12

# From linear light in these primaries to linear sRGB.
_TO_SRGB = {
    _BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    _DISPLAY_P3: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
# ITU-R BT.2408 puts the white of an SDR picture at 203 cd/m² in PQ, and at 75% of the signal in HLG.
_SDR_WHITE_NITS = 203
_SDR_WHITE_SCENE_LIGHT = 0.265
# Light above this share of white is compressed to make room for highlights.
_KNEE = 0.5
_STRIP_ROWS = 256


class CodePoints(NamedTuple):
    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def is_wide_gamut(self) -> bool:
        return self.primaries in _TO_SRGB


_UNSPECIFIED = CodePoints(2, 2)


def code_points(file: BinaryIO, image_format: str | None) -> CodePoints:
    with tolerating_damage():
        if image_format == "PNG":
            chunk = png.colour_chunk(file)
            return CodePoints(chunk[0], chunk[1]) if chunk else _UNSPECIFIED
        if image_format in ("HEIF", "AVIF"):
            for box in isobmff.primary_properties(file):
                content = box.read(file) if box.kind == b"colr" else b""
                if content.startswith(b"nclx"):
                    return CodePoints(int.from_bytes(content[4:6]), int.from_bytes(content[6:8]))
    return _UNSPECIFIED


def to_srgb(image: Image.Image, points: CodePoints) -> Image.Image:
    peak = _peak(image, points) if points.is_hdr else 1.0
    samples = np.array(image)
    for top in range(0, image.height, _STRIP_ROWS):
        strip = samples[top : top + _STRIP_ROWS]
        light = _linear_srgb(strip, points)
        strip[:] = _encode_srgb(_compress_highlights(light, peak))
    return Image.fromarray(samples)


def _peak(image: Image.Image, points: CodePoints) -> float:
    """The brightest light but for a few glints. Measured at one size, so that tones do not depend on the size."""
    sample = np.asarray(image.resize((64, 64), Image.Resampling.BOX))
    return float(np.percentile(_linear_srgb(sample, points).max(axis=-1), 99.5))


def _linear_srgb(samples: Array, points: CodePoints) -> Array:
    """1 is the white of an SDR picture."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if points.transfer == _PQ:
        light = _pq_nits(signal)[samples] / _SDR_WHITE_NITS
    elif points.transfer == _HLG:
        # On a display as dim as an SDR one, HLG's system gamma is 1: scene light is shown as it is.
        light = _hlg_scene_light(signal)[samples] / _SDR_WHITE_SCENE_LIGHT
    else:
        light = _decode_srgb(signal)[samples]
    if points.is_wide_gamut:
        light = light @ np.array(_TO_SRGB[points.primaries], np.float32).T
    return light.clip(min=0)


def _pq_nits(signal: Array) -> Array:
    """The EOTF of SMPTE ST 2084."""
    power = signal ** (1 / 78.84375)
    ratio = (power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)
    return 10000 * ratio ** (1 / 0.1593017578125)


def _hlg_scene_light(signal: Array) -> Array:
    """The inverse OETF of ITU-R BT.2100."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)


def _compress_highlights(light: Array, peak: float) -> Array:
    """Extended Reinhard above the knee, which maps `peak` to white. Scaling all channels alike keeps the hue."""
    if peak <= 1:
        return light
    brightest = light.max(axis=-1, keepdims=True).clip(min=_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    peak_excess = (peak - _KNEE) / (1 - _KNEE)
    compressed = excess * (1 + excess / peak_excess**2) / (1 + excess)
    return light * ((_KNEE + (1 - _KNEE) * compressed) / brightest)


def _decode_srgb(signal: Array) -> Array:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _encode_srgb(light: Array) -> Array:
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (signal.clip(max=1) * 255 + 0.5).astype(np.uint8)
