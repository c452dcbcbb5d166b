"""Finds and reads lines of text with RapidOCR. Most photos hold none, which two quick looks find out first."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from indexer.arrays import Array
from indexer.decode.photo import decode
from indexer.decode.source import Source
from indexer.ocr.documents import looks_like_document

# The pixels that each step looks at.
_SMALL_SIDE = 160
_GLANCE_PIXELS = 160 * 160
_CHECK_PIXELS = 640 * 640
_READING_PIXELS = 1600 * 1600
# The detector takes sides that are multiples of this.
_STRIDE = 32
# Named one by one, so that RapidOCR never looks for a download.
MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}


class Line(NamedTuple):
    text: str
    # Left, top, right and bottom, as shares of the upright picture.
    box: tuple[float, float, float, float]


class Reader:
    def __init__(self, threads: int = 1) -> None:
        self._detector = _open_engine(threads, recognise=False)
        self._engine = _open_engine(threads, recognise=True)

    def read(self, source: Source) -> list[Line]:
        image = self.candidate(source)
        return [] if image is None else self._lines_in(image)

    def candidate(self, source: Source) -> Image.Image | None:
        """The picture at reading size, or None if the quick looks see no text."""
        image, facts = decode(source, math.isqrt(_GLANCE_PIXELS))
        small = ImageOps.contain(image, (_SMALL_SIDE, _SMALL_SIDE), Image.Resampling.BOX)
        # Small print is lost at this size, but pages and screens can be told by their look.
        if not (looks_like_document(source, small) or self._detects_text(_scaled(image, _GLANCE_PIXELS))):
            return None
        pixels = facts.width * facts.height
        short_side = min(facts.width, facts.height)
        if pixels > _CHECK_PIXELS:
            image = decode(source, round(short_side * math.sqrt(_CHECK_PIXELS / pixels))).image
            if not self._detects_text(_scaled(image, _CHECK_PIXELS)):
                return None
        image = decode(source, round(short_side * math.sqrt(_READING_PIXELS / pixels))).image
        return _scaled(image, _READING_PIXELS)

    def _detects_text(self, image: Image.Image) -> bool:
        return self._detector(_as_bgr(image)).boxes is not None

    def _lines_in(self, image: Image.Image) -> list[Line]:
        result = self._engine(_as_bgr(image))
        lines = []
        for at, text in enumerate(getattr(result, "txts", None) or ()):
            corners = (result.boxes[at] / image.size).astype(float).clip(0, 1).round(4)  # [4, 2]
            left, top = corners.min(axis=0).tolist()
            right, bottom = corners.max(axis=0).tolist()
            lines.append(Line(text.strip(), (left, top, right, bottom)))
        return lines


def _open_engine(threads: int, recognise: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    folder = Path(rapidocr.__file__).parent / "models"
    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": recognise,
        "Global.use_rec": recognise,
        # Pictures arrive at the size at which they are to be read.
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": recognise,
        "Det.limit_type": "max",
        "Det.limit_side_len": _READING_PIXELS // _STRIDE,
        "Rec.rec_batch_num": 1,
        "EngineConfig.onnxruntime.intra_op_num_threads": threads,
    }
    paths = {f"{step}.model_path": str(folder / name) for step, name in MODELS.items()}
    return rapidocr.RapidOCR(params=settings | paths)


def _scaled(image: Image.Image, most_pixels: int) -> Image.Image:
    scale = min(1.0, math.sqrt(most_pixels / (image.width * image.height)))
    width, height = (_STRIDE * max(1, round(side * scale / _STRIDE)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def _as_bgr(image: Image.Image) -> Array:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])
