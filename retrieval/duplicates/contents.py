"""What a file holds beside its visible pixels, and how those are encoded."""

from enum import IntEnum

import msgspec
import xxhash
from PIL import Image, ImageSequence

from indexer.decode import colour, deep, hdr, limits, raw
from indexer.decode.formats import RAW_SUFFIXES, suffix_of
from indexer.decode.opening import opened
from indexer.decode.source import Source
from indexer.decode.tags import read_tags
from retrieval.duplicates.annotations import Annotation, annotations_of, shutter_moment

# Byte strings by which cameras and editors announce a part that viewers do not show as the picture.
_HIDDEN_PARTS = {
    "a video": (b"MotionPhoto", b"MicroVideo"),
    "an HDR gain map": (b"hdrgm:Version", b"urn:iso:std:iso:ts:21496", b"aux:hdrgainmap"),
    "a depth map": (b"GDepth:", b"urn:mpeg:hevc:2015:auxid:2", b"aux:portraiteffectsmatte"),
    "layers": (b"Adobe Photoshop Document Data Block",),
}
_MP_ENTRIES = 0xB002
_TIFF_BITS_PER_SAMPLE = 258


class Encoding(IntEnum):
    """In the order in which an original is likely to have them."""

    LOSSLESS = 0
    HEIF = 1
    JPEG = 2
    OTHER_LOSSY = 3
    PALETTE = 4


class Contents(msgspec.Struct, frozen=True, omit_defaults=True):
    size: int
    is_raw: bool = False
    is_hdr: bool = False
    encoding: Encoding = Encoding.OTHER_LOSSY
    # A JPEG's quantisation table for brightness.
    jpeg_steps: list[int] | None = None
    # A digest of all frames or pages, if there are several.
    frames: str | None = None
    is_transparent: bool = False
    # Parts that are never compared, so that only an exact copy is known to have them too.
    hidden_parts: list[str] = []
    annotations: frozenset[Annotation] = frozenset()
    shutter_moment: str | None = None
    exif_tags: int = 0

    @property
    def coarseness(self) -> int:
        return sum(self.jpeg_steps or ())

    @property
    def holds_more(self) -> bool:
        """Than a viewer shows."""
        return self.is_transparent or bool(self.hidden_parts)

    @property
    def is_from_a_camera(self) -> bool:
        return any(annotation.kind == "camera" for annotation in self.annotations)


def read_contents(source: Source) -> Contents:
    if raw.is_raw(source) or suffix_of(source.name) in RAW_SUFFIXES:
        return Contents(source.size, is_raw=True)
    data = source.read()
    with opened(source) as image, source.open() as file:
        limits.refuse_if_too_large(*image.size)
        tags = read_tags(source, image)
        is_hdr = hdr.code_points(file, image.format).is_hdr
        annotations = annotations_of(source, tags, image) | _colour_annotations(image)
        hidden_parts = _hidden_parts(image, data, is_hdr)
        encoding = _encoding_of(image, data)
        is_transparent = image.has_transparency_data and alpha_of(image).getextrema() != (255, 255)
        if is_transparent:
            annotations.add(Annotation("transparency", ""))
        return Contents(
            size=source.size,
            is_hdr=is_hdr,
            encoding=encoding,
            jpeg_steps=getattr(image, "quantization", {}).get(0),
            is_transparent=is_transparent,
            frames=_digest_of_frames(image),
            hidden_parts=hidden_parts,
            annotations=frozenset(annotations),
            shutter_moment=shutter_moment(tags),
            exif_tags=len(tags.details) + len(tags.gps),
        )


def alpha_of(image: Image.Image) -> Image.Image:
    return image.convert("RGBA").getchannel("A")


def _colour_annotations(image: Image.Image) -> set[Annotation]:
    """Colours that sRGB cannot hold."""
    if image.mode == "CMYK":
        return {Annotation("colour space", "CMYK")}
    if colour.srgb_transform(image.info.get("icc_profile"), "RGB"):
        return {Annotation("colour space", "a profile")}
    return set()


def _encoding_of(image: Image.Image, data: bytes) -> Encoding:
    if image.format in ("JPEG", "MPO"):
        return Encoding.JPEG
    if image.format == "HEIF":
        return Encoding.HEIF
    if image.mode in ("P", "1"):
        return Encoding.PALETTE
    if image.format == "WEBP":
        return Encoding.LOSSLESS if b"VP8L" in data[:4096] else Encoding.OTHER_LOSSY
    is_lossless = image.format in ("PNG", "BMP", "TIFF", "PSD") and "jpeg" not in str(image.info.get("compression"))
    return Encoding.LOSSLESS if is_lossless else Encoding.OTHER_LOSSY


def _hidden_parts(image: Image.Image, data: bytes, is_hdr: bool) -> list[str]:
    parts = [part for part, markers in _HIDDEN_PARTS.items() if any(marker in data for marker in markers)]
    if image.format == "PSD":
        parts.append("layers")
    if image.format == "MPO" and _has_a_second_view(image):
        parts.append("a second view")
    if is_hdr or _is_deep(image, data):
        parts.append("more than 8 bits a sample")
    return parts


def _has_a_second_view(image: Image.Image) -> bool:
    """Many cameras add only a preview."""
    further = image.mpinfo[_MP_ENTRIES][1:]  # type: ignore[attr-defined]
    return any("Thumbnail" not in entry["Attribute"]["MPType"] for entry in further)


def _is_deep(image: Image.Image, data: bytes) -> bool:
    # No format: Pillow could not read the samples, and another decoder has reduced them.
    if image.format is None or image.mode.startswith(("I", "F")) or deep.has_16_bit_colour(image):
        return True
    if image.format == "PNG":
        return data[24] > 8
    if image.format == "TIFF":
        return max(image.tag_v2.get(_TIFF_BITS_PER_SAMPLE, (1,))) > 8  # type: ignore[attr-defined]
    if image.format == "AVIF":
        # The third byte of the codec's configuration has a flag for a high bit depth.
        return bool(data[data.find(b"av1C") + 6] & 0x40)
    # The plugins for JPEG XL and JPEG 2000 do not tell.
    return image.info.get("bit_depth", 8) > 8 or image.format in ("JXL", "JPEG2000")


def _digest_of_frames(image: Image.Image) -> str | None:
    if image.format in ("MPO", "PSD") or not getattr(image, "is_animated", False):
        return None
    digest = xxhash.xxh3_128()
    for frame in ImageSequence.Iterator(image):
        limits.refuse_if_too_large(*frame.size)
        samples = frame if frame.mode.startswith(("I", "F")) else frame.convert("RGBA")
        digest.update(samples.tobytes())
        digest.update(f"{frame.size} {round(frame.info.get('duration', 0))}".encode())
    return digest.hexdigest()
