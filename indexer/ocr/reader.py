"""Finds and reads lines of text with RapidOCR. Most photos hold none, which two quick looks find out first."""

import math
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from indexer.arrays import Array
from indexer.decode.photo import Facts, decode
from indexer.decode.source import Source
from indexer.errors import require_extra
from indexer.ocr.documents import looks_like_document
from indexer.ocr.lines import Line

# The pixels that each step looks at.
_GLANCE_PIXELS = 160 * 160
_CHECK_PIXELS = 640 * 640
_READING_PIXELS = 1600 * 1600
_LONGEST_SIDE = 8192
# The detector takes sides that are multiples of this.
_STRIDE = 32

# They come in RapidOCR's wheel. Named one by one, they are never looked for on the network.
_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}


class Reader:
    """Many threads may call it. Each call keeps one core busy."""

    def __init__(self) -> None:
        self._detector = _open_engine(recognise=False)
        self._engine = _open_engine(recognise=True)

    def read(self, source: Source, facts: Facts, square: Array) -> list[Line]:
        """`square` is the picture as the networks get it, small and squeezed."""
        image = self.candidate(source, facts, square)
        return [] if image is None else self._lines_in(image)

    def candidate(self, source: Source, facts: Facts, square: Array) -> Image.Image | None:
        """The picture at reading size, or None if the quick looks see no text."""
        glance = _resized(Image.fromarray(square), facts, _GLANCE_PIXELS)
        # Small print is lost at this size, but pages and screens can be told by their look.
        if not (looks_like_document(source, facts, glance) or self._detects_text(glance)):
            return None
        image = decode(source, min(_fitted_size(facts, _READING_PIXELS))).image
        is_large = facts.width * facts.height > _CHECK_PIXELS
        if is_large and not self._detects_text(_resized(image, facts, _CHECK_PIXELS)):
            return None
        return _resized(image, facts, _READING_PIXELS)

    def _detects_text(self, image: Image.Image) -> bool:
        return self._detector(image).boxes is not None

    def _lines_in(self, image: Image.Image) -> list[Line]:
        result = self._engine(image)
        lines = []
        for at, text in enumerate(getattr(result, "txts", None) or ()):
            corners = (result.boxes[at] / image.size).astype(float).clip(0, 1)  # [4, 2]
            left, top = corners.min(axis=0).tolist()
            right, bottom = corners.max(axis=0).tolist()
            lines.append(Line(text.strip(), (left, top, right, bottom)))
        return lines


_opening = threading.Lock()
_one_reader = cache(Reader)


def shared_reader() -> Reader:
    with _opening:
        return _one_reader()


def _open_engine(recognise: bool) -> Any:
    require_extra("rapidocr", "ocr", "reading written words")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    folder = Path(rapidocr.__file__).parent / "models"
    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": recognise,
        "Global.use_rec": recognise,
        # Pictures arrive at the size at which they are to be read.
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.limit_type": "max",
        "Det.limit_side_len": _LONGEST_SIDE,
        # A batch is padded to its longest line.
        "Rec.rec_batch_num": 1,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        # An arena spares the glances their allocations, but would keep the memory of the largest page for good.
        "EngineConfig.onnxruntime.enable_cpu_mem_arena": not recognise,
    }
    paths = {f"{step}.model_path": str(folder / name) for step, name in _MODELS.items()}
    return rapidocr.RapidOCR(params=settings | paths)


def _fitted_size(facts: Facts, most_pixels: int) -> tuple[int, int]:
    by_area = math.sqrt(most_pixels / (facts.width * facts.height))
    scale = min(1.0, by_area, _LONGEST_SIDE / max(facts.width, facts.height))
    columns = max(1, round(facts.width * scale / _STRIDE))
    rows = max(1, round(facts.height * scale / _STRIDE))
    return columns * _STRIDE, rows * _STRIDE


def _resized(image: Image.Image, facts: Facts, most_pixels: int) -> Image.Image:
    resized = image.resize(_fitted_size(facts, most_pixels), Image.Resampling.BICUBIC)
    resized.info.clear()  # RapidOCR would turn it by its EXIF once more.
    return resized
