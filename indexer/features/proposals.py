"""Object proposals from opencv-contrib."""

import threading
from typing import Any

import numpy as np

from indexer.arrays import Array
from indexer.boxes import grid_boxes
from indexer.errors import LookalikeError
from indexer.opencv import cv2

_LONG_SIDE = 320
# Selective search ranks its boxes with the C library's one random generator.
_one_search_at_a_time = threading.Lock()
_detectors = threading.local()


def _gradient_edges(image: Array) -> tuple[Array, Array]:
    """Thinned gradients stand in for the structured-edge model, whose licence is unclear."""
    smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    strongest = np.hypot(across, down).argmax(axis=2)[..., None]
    across, down = (np.take_along_axis(gradient, strongest, 2)[..., 0] for gradient in (across, down))
    strength = np.hypot(across, down)
    ridges = cv2.Canny(across.astype(np.int16), down.astype(np.int16), 1, 2, L2gradient=True) > 0
    edges = (strength / max(np.quantile(strength, 0.99), 1e-6)).clip(0, 1) * ridges
    return edges.astype(np.float32), (np.arctan2(down, across) % np.pi).astype(np.float32)


def _structured_edges(image: Array, model: str) -> tuple[Array, Array]:
    if getattr(_detectors, "model", None) != model:
        try:
            _detectors.detector, _detectors.model = cv2.ximgproc.createStructuredEdgeDetection(model), model
        except (cv2.error, SystemError) as error:
            raise LookalikeError(f"{model} is not an OpenCV structured-edge model") from error
    edges = _detectors.detector.detectEdges(image.astype(np.float32) / 255)
    orientation = _detectors.detector.computeOrientation(edges)
    return _detectors.detector.edgesNms(edges, orientation), orientation


def _edge_boxes(image: Array, count: int, model: str | None) -> Any:
    edges = _structured_edges(image, model) if model else _gradient_edges(image)
    return cv2.ximgproc.createEdgeBoxes(maxBoxes=count, minBoxArea=500).getBoundingBoxes(*edges)[0]


def _selective_search(image: Array) -> Any:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    search.switchToSelectiveSearchFast()
    with _one_search_at_a_time:
        return search.process()


def propose(image: Array, aspect: float, method: str, count: int, edge_model: str | None = None) -> Array:
    """Exactly `count` boxes, best first; the grid makes up for a bare picture. `aspect` is its true width to height."""
    if method == "grid":
        return grid_boxes(count)
    size = [max(32, round(_LONG_SIDE * min(ratio, 1))) for ratio in (aspect, 1 / aspect)]
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    found = _edge_boxes(image, count, edge_model) if method == "edgeboxes" else _selective_search(image)
    boxes = np.array(found, dtype=np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    boxes = (boxes / np.array(size * 2, dtype=np.float32)).clip(0, 1)
    boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 0.02]
    return np.vstack([boxes, grid_boxes(count)])[:count]
