"""Which files are pictures, and which library opens them."""

import os
from contextlib import suppress
from functools import cache

from indexer.errors import require_extra

RAW_SUFFIXES = frozenset(
    [
        ".3fr",
        ".arw",
        ".cr2",
        ".cr3",
        ".crw",
        ".dcr",
        ".dng",
        ".erf",
        ".iiq",
        ".kdc",
        ".mef",
        ".mos",
        ".mrw",
        ".nef",
        ".nrw",
        ".orf",
        ".pef",
        ".raf",
        ".raw",
        ".rw2",
        ".rwl",
        ".sr2",
        ".srf",
        ".srw",
        ".x3f",
    ]
)
# What a camera writes beside a RAW file.
TWIN_SUFFIXES = frozenset([".jpg", ".jpeg", ".heic", ".heif", ".hif"])
IMAGE_SUFFIXES = (
    RAW_SUFFIXES
    | TWIN_SUFFIXES
    | frozenset([".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".tif", ".tiff", ".gif", ".bmp", ".jxl"])
    | frozenset([".psd", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"])
)
VIDEO_SUFFIXES = frozenset(
    [".mov", ".mp4", ".m4v", ".avi", ".mkv", ".mts", ".m2ts", ".mpg", ".mpeg", ".3gp", ".wmv", ".webm", ".flv"]
)
# Common beside photos, and never opened. A file with any other suffix is recognised by its first bytes.
IGNORED_SUFFIXES = VIDEO_SUFFIXES | frozenset(
    [
        ".xmp",
        ".aae",
        ".pp3",
        ".dop",
        ".json",
        ".xml",
        ".txt",
        ".md",
        ".csv",
        ".ini",
        ".db",
        ".html",
        ".pdf",
        ".zip",
        ".py",
        ".js",
        ".mat",
        ".thm",
        ".lrv",
        ".part",
        ".crdownload",
        ".tmp",
        ".mp3",
        ".wav",
        ".m4a",
    ]
)
# Pillow knows more, but some of those start other programs.
EVERYDAY_FORMATS = ("JPEG", "PNG", "GIF", "BMP")
_OTHER_FORMATS = ("WEBP", "TIFF", "AVIF", "HEIF", "JXL", "JPEG2000", "PSD")
JXL_SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


@cache
def all_formats() -> tuple[str, ...]:
    """Loads the plugins that everyday formats do without."""
    import pillow_heif
    from PIL import Image

    pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
    with suppress(ImportError):
        from indexer.decode import jxl

        jxl.register_opener()
    Image.init()
    return tuple(name for name in EVERYDAY_FORMATS + _OTHER_FORMATS if name in Image.OPEN)


def starts_like_image(path: str) -> bool:
    from PIL import Image

    try:
        with open(path, "rb") as file:
            head = file.read(32)
    except OSError:
        return False
    if head[4:8] == b"ftyp" and head[8:12] in (b"isom", b"mp41", b"mp42", b"qt  "):
        return False
    recognisers = [Image.OPEN[name][1] for name in all_formats()]
    return any(recognises(head) is True for recognises in recognisers if recognises)


def require_decoder(path: str) -> None:
    suffix = suffix_of(os.path.basename(path))
    if suffix in RAW_SUFFIXES:
        require_extra("rawpy", "raw", "camera RAW")
    elif suffix == ".jxl":
        require_extra("pillow_jxl", "jxl", "JPEG XL")
