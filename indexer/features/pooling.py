"""Cross-region pooling: from the codes of many boxes to one vector of deep attributes."""

from itertools import product

import msgspec
import numpy as np
from msgspec.structs import replace

from indexer.arrays import Array, unit
from indexer.boxes import areas
from indexer.choices import LAYERS, LAYOUTS, NORMALISATIONS, OPERATORS, check_choice
from indexer.errors import LookalikeError
from indexer.features.regions import Regions

# Upper ends of the paper's first four area intervals; the fifth reaches the whole picture.
_SCALE_EDGES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
# What each interval counts among log attributes. Small regions are the noisier ones.
SCALE_WEIGHTS = (0.5, 0.6, 0.8, 1.0, 1.2)
_PYRAMIDS = {"pyramid": (1, 2), "pyramid4": (1, 2, 4)}


class Pooling(msgspec.Struct, frozen=True):
    layer: str = "softmax"
    operator: str = "max"
    layout: str = "multi"
    # Pooled values below this become zero, which makes attributes sparse.
    threshold: float = 0.0
    temperature: float | None = None
    # The paper's "rootsift", or "log" for the whitened logarithm of the soft-max. None leaves it to the preset.
    normalisation: str | None = None

    def __post_init__(self) -> None:
        check_choice("layer", self.layer, (*LAYERS, "patches"))
        check_choice("pooling", self.operator, OPERATORS)
        check_choice("layout", self.layout, LAYOUTS)
        if self.normalisation is not None:
            check_choice("normalisation", self.normalisation, NORMALISATIONS)
        if self.normalisation == "log" and not self._suits_logarithm:
            raise LookalikeError("the logarithm is taken of the soft-max layer, with no threshold and no temperature")

    @property
    def _suits_logarithm(self) -> bool:
        return self.layer == "softmax" and not self.threshold and self.temperature is None

    def settled(self, prefer_log: bool) -> "Pooling":
        """This pooling with its normalisation filled in."""
        if self.normalisation:
            return self
        return replace(self, normalisation="log" if prefer_log and self._suits_logarithm else "rootsift")

    @property
    def name(self) -> str:
        """Says what is pooled and how, but not how it is normalised."""
        pooled = Pooling(self.layer, self.operator, self.layout, self.threshold)
        for name, named in NAMED_POOLINGS.items():
            if named == pooled:
                return name
        threshold = f", threshold {self.threshold}" if self.threshold else ""
        return f"{self.layer} ({self.operator} pooling, {self.layout} layout{threshold})"


NAMED_POOLINGS = {"da-single": Pooling(layout="single"), "da-multi": Pooling()}


def pooling_of(feature: str | Pooling | None) -> Pooling | None:
    """None for a feature that is not pooled from regions."""
    return NAMED_POOLINGS.get(feature) if isinstance(feature, str) else feature


def groups_of(boxes: Array, layout: str) -> Array:
    """[pictures, groups, boxes]: which boxes are pooled together."""
    if layout == "single":
        return np.ones((len(boxes), 1, boxes.shape[1]), bool)
    if layout == "multi":
        scales = np.searchsorted(_SCALE_EDGES, areas(boxes))
        return np.stack([scales == scale for scale in range(len(SCALE_WEIGHTS))], axis=1)
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    groups = []
    for side in _PYRAMIDS[layout]:
        homes = np.minimum(centres * side, side - 1).astype(int)
        groups += [(homes == cell).all(axis=2) for cell in product(range(side), repeat=2)]
    if layout == "pyramid":
        groups.append((np.abs(centres - 0.5) <= 0.25).all(axis=2))
    return np.stack(groups, axis=1)


def pool_groups(codes: Array, groups: Array, operator: str) -> Array:
    """[pictures, groups, width]. A group without boxes gives zeros."""
    if operator == "average":
        shares = groups / np.maximum(groups.sum(axis=2, keepdims=True), 1)
        return shares.astype(np.float32) @ codes
    pooled = np.zeros((len(codes), groups.shape[1], codes.shape[2]), np.float32)
    same_boxes = len(groups) == 1
    for picture, group in zip(*np.nonzero(groups.any(axis=2))):
        pictures = slice(None) if same_boxes else slice(picture, picture + 1)
        pooled[pictures, group] = codes[pictures, groups[picture, group]].max(axis=1)
    return pooled


def root_sift(vectors: Array) -> Array:
    """L1 normalisation, then the square root; signed, for logits."""
    sizes = np.abs(vectors)
    sizes /= np.maximum(sizes.sum(axis=-1, keepdims=True), 1e-12)
    return np.copysign(np.sqrt(sizes, out=sizes), vectors, out=sizes)


def region_codes(regions: Regions, layer: str, pooling: Pooling) -> Array:
    """[pictures, boxes, width]: a layer's codes, as they enter the pooling."""
    if layer == "softmax" and pooling.normalisation == "log":
        return root_sift(regions.log_attributes())
    if layer == "fc1" and pooling.normalisation == "log" and regions.recipe.has_cell_map:
        # Log attributes already hold most of Res5c. Like VGG's fc1, Res4f lies a step before the classifier's input.
        return regions.res4f()
    return regions.codes(layer, pooling.temperature)


def normalised(codes: Array, layer: str, pooling: Pooling) -> Array:
    """Unit vectors from codes of a layer, pooled or not. Beside log attributes, every layer is centred."""
    if layer == "patches":
        return unit(codes)
    if pooling.normalisation != "log":
        return root_sift(codes)
    if layer != "softmax":
        codes = root_sift(codes)
    return unit(codes - codes.mean(axis=-1, keepdims=True))


def pool_codes(codes: Array, boxes: Array, pooling: Pooling) -> Array:
    """[pictures, groups * width], of unit length."""
    pooled = pool_groups(codes, groups_of(boxes, pooling.layout), pooling.operator)
    if pooling.threshold:
        pooled[np.abs(pooled) < pooling.threshold] = 0
    if pooling.normalisation != "log":
        return normalised(pooled.reshape(len(codes), -1), pooling.layer, pooling)
    pooled = normalised(pooled, pooling.layer, pooling)
    if pooling.layout == "multi":
        pooled *= np.array(SCALE_WEIGHTS, np.float32)[:, None]
    return unit(pooled.reshape(len(codes), -1))


def pool(regions: Regions, pooling: Pooling) -> Array:
    return pool_codes(region_codes(regions, pooling.layer, pooling), regions.boxes, pooling)
