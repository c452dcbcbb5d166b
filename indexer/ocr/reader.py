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
# It loses lines of small print, so a page is enlarged as far as the reading size allows.
_ENLARGEMENT = 1.5

_LEAST_CONFIDENCE = 0.5
# Text that is read with less confidence on average may be upside down.
_UPRIGHT_CONFIDENCE = 0.85
_FEWEST_LINES_TO_TURN = 2

# They come in RapidOCR's wheel. Named one by one, they are never looked for on the network.
_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}

# Lines, each with the recogniser's confidence.
Reading = list[tuple[Line, float]]


class Reader:
    """Many threads may call it. Each call keeps one core busy."""

    def __init__(self) -> None:
        self._detector = _open_engine(recognise=False)
        self._engine = _open_engine(recognise=True)

    def read(self, source: Source, facts: Facts, square: Array) -> list[Line]:
        """`square` is the picture as the networks get it, small and squeezed."""
        image = self.candidate(source, facts, square)
        return [] if image is None else self._read_either_way_up(image)

    def candidate(self, source: Source, facts: Facts, square: Array) -> Image.Image | None:
        """The picture at reading size, or None if the quick looks see no text."""
        glance = _resized(Image.fromarray(square), _fitted_size(facts, _GLANCE_PIXELS))
        # Small print is lost at this size, but pages and screens can be told by their look.
        if not (looks_like_document(source, facts, glance) or self._detects_text(glance)):
            return None
        is_large = facts.width * facts.height > _CHECK_PIXELS
        size = _fitted_size(facts, _READING_PIXELS, _ENLARGEMENT if is_large else 1)
        image = decode(source, min(size)).image
        if is_large and not self._detects_text(_resized(image, _fitted_size(facts, _CHECK_PIXELS))):
            return None
        return _resized(image, size)

    def _detects_text(self, image: Image.Image) -> bool:
        return self._detector(image).boxes is not None

    def _read_either_way_up(self, image: Image.Image) -> list[Line]:
        """RapidOCR can turn single lines, but often turns upright ones. Here the whole picture decides."""
        reading = self._read(image)
        if len(reading) >= _FEWEST_LINES_TO_TURN and _mean_confidence(reading) < _UPRIGHT_CONFIDENCE:
            turned = self._read(image.rotate(180))
            if _mean_confidence(turned) > _mean_confidence(reading):
                reading = [(_turned_back(line), confidence) for line, confidence in turned]
        return [line for line, confidence in reading if confidence >= _LEAST_CONFIDENCE]

    def _read(self, image: Image.Image) -> Reading:
        result = self._engine(image)
        reading = []
        for at, text in enumerate(getattr(result, "txts", None) or ()):
            corners = (result.boxes[at] / image.size).astype(float).clip(0, 1)  # [4, 2]
            left, top = corners.min(axis=0).tolist()
            right, bottom = corners.max(axis=0).tolist()
            reading.append((Line(text.strip(), (left, top, right, bottom)), float(result.scores[at])))
        return reading


def _mean_confidence(reading: Reading) -> float:
    return sum(confidence for _, confidence in reading) / max(len(reading), 1)


def _turned_back(line: Line) -> Line:
    left, top, right, bottom = line.box
    return line._replace(box=(1 - right, 1 - bottom, 1 - left, 1 - top))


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
        "Global.text_score": 0.0,
        "Global.use_cls": False,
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


def _fitted_size(facts: Facts, most_pixels: int, enlargement: float = 1) -> tuple[int, int]:
    by_area = math.sqrt(most_pixels / (facts.width * facts.height))
    scale = min(enlargement, by_area, _LONGEST_SIDE / max(facts.width, facts.height))
    columns = max(1, round(facts.width * scale / _STRIDE))
    rows = max(1, round(facts.height * scale / _STRIDE))
    return columns * _STRIDE, rows * _STRIDE


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    resized = image.resize(size, Image.Resampling.BICUBIC)
    resized.info.clear()  # RapidOCR would turn it by its EXIF once more.
    return resized
