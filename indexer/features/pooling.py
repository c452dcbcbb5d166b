"""Cross-region pooling: from the codes of many boxes to one vector of deep attributes."""

from itertools import product

import msgspec
import numpy as np

from indexer.arrays import Array
from indexer.boxes import scale_groups
from indexer.choices import LAYERS, LAYOUTS, OPERATORS, check_choice
from indexer.features.regions import Regions

_PYRAMIDS = {"pyramid": (1, 2), "pyramid4": (1, 2, 4)}


class Pooling(msgspec.Struct, frozen=True):
    layer: str = "softmax"
    operator: str = "max"
    layout: str = "multi"
    # Pooled values below this become zero, which makes attributes sparse.
    threshold: float = 0.0
    temperature: float | None = None

    def __post_init__(self) -> None:
        check_choice("layer", self.layer, LAYERS)
        check_choice("pooling", self.operator, OPERATORS)
        check_choice("layout", self.layout, LAYOUTS)


NAMED_POOLINGS = {"da-single": Pooling(layout="single"), "da-multi": Pooling()}


def groups_of(boxes: Array, layout: str) -> Array:
    """[pictures, groups, boxes]: which boxes are pooled together."""
    if layout == "single":
        return np.ones((len(boxes), 1, boxes.shape[1]), bool)
    if layout == "multi":
        return scale_groups(boxes)
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    groups = [
        (np.minimum(centres * side, side - 1).astype(int) == cell).all(axis=2)
        for side in _PYRAMIDS[layout]
        for cell in product(range(side), repeat=2)
    ]
    if layout == "pyramid":
        groups.append((np.abs(centres - 0.5) <= 0.25).all(axis=2))
    return np.stack(groups, axis=1)


def pool_groups(codes: Array, groups: Array, operator: str) -> Array:
    """[pictures, groups, width]. A group without boxes gives zeros."""
    if operator == "average":
        return (groups / np.maximum(groups.sum(axis=2, keepdims=True), 1)).astype(np.float32) @ codes
    pooled = np.zeros((len(codes), groups.shape[1], codes.shape[2]), np.float32)
    for picture, group in zip(*np.nonzero(groups.any(axis=2))):
        pictures = slice(None) if len(groups) == 1 else slice(picture, picture + 1)
        pooled[pictures, group] = codes[pictures, groups[picture, group]].max(axis=1)
    return pooled


def root_sift(vectors: Array) -> Array:
    """L1 normalisation, then the square root; signed, for logits."""
    sizes = np.abs(vectors)
    sizes /= np.maximum(sizes.sum(axis=-1, keepdims=True), 1e-12)
    return np.copysign(np.sqrt(sizes, out=sizes), vectors, out=sizes)


def pool_codes(codes: Array, boxes: Array, pooling: Pooling) -> Array:
    pooled = pool_groups(codes, groups_of(boxes, pooling.layout), pooling.operator).reshape(len(codes), -1)
    if pooling.threshold:
        pooled[np.abs(pooled) < pooling.threshold] = 0
    return root_sift(pooled)


def pool(regions: Regions, pooling: Pooling) -> Array:
    return pool_codes(regions.codes(pooling.layer, pooling.temperature), regions.boxes, pooling)
