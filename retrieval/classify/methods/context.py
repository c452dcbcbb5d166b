"""CARR's view of a block of pictures: score regions for each classifier, pick the context, pool it again."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from indexer.arrays import Array
from indexer.boxes import telling_regions, turned
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature, Space
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.pooling import Pooling, groups_of, normalised, pool_codes, pooling_of, region_codes
from indexer.features.regions import RegionCodes, Regions, pictures_per_block
from indexer.models.graph import PATCH_GRID
from indexer.models.learned import learned
from indexer.parallel import parallel_map
from indexer.presets import Recipe
from retrieval.classify.examples import Examples
from retrieval.classify.methods.choice import has_own_regions
from retrieval.classify.options import TrainingOptions

T = TypeVar("T")
Blobs = dict[Feature, Sequence[bytes]]

# With these region features, every round also sees a descriptor of the whole picture, at this length.
_DESCRIPTOR_WEIGHTS = {"resfeats": 1.0, "patches": 0.5}
# Beside patches, that descriptor includes the deep attributes, which bring ImageNet's knowledge of objects.
_WHOLE_ATTRIBUTES = Pooling(normalisation="rootsift", temperature=4.0)
_WHOLE_ATTRIBUTE_WEIGHT = 1.5
# In the hybrid "resfeats": the length of the attributes, and of a cell's difference from the picture.
_HYBRID_ATTRIBUTE_WEIGHT = 0.5
_HYBRID_REGION_WEIGHT = 0.25
# Regions of patches are squares of up to this many cells a side. Larger ones blur small objects.
_LARGEST_SQUARE = 3
# The telling box encloses the patch regions that reach this share of the range of scores.
_STRONG_SHARE = 0.9


def _patch_squares() -> Array:
    squares = []
    for side in range(1, _LARGEST_SQUARE + 1):
        for left, top in product(range(PATCH_GRID - side + 1), repeat=2):
            squares.append((left, top, left + side, top + side))
    return np.array(squares, np.float32) / PATCH_GRID


class Plan(NamedTuple):
    first: Pooling
    # The region feature of the refining rounds, and how it is pooled.
    layer: str
    operator: str
    # K, the number of context regions.
    kept: int
    # In place of the recipe's boxes.
    boxes: Array | None
    positive_evidence: bool

    @property
    def descriptor_weight(self) -> float:
        return _DESCRIPTOR_WEIGHTS.get(self.layer, 0.0)


def plan_of(recipe: Recipe, options: TrainingOptions) -> Plan:
    """Release 0.1.0 stored its defaults as None, so they are spelled out here."""
    first = (pooling_of(options.feature) or Pooling()).settled(prefer_log=False)
    layer = options.refine_layer or ("resfeats" if recipe.has_cell_map and not options.multi_label else "fc1")
    boxes = _patch_squares() if first.layer == "patches" and not has_own_regions(recipe) else None
    region_count = recipe.region_count if boxes is None else len(boxes)
    kept = math.ceil(options.beta * region_count)
    return Plan(first, layer, options.refine_operator, kept, boxes, bool(options.positive_evidence))


class Context:
    """A round's features are the picture's descriptor, which may be empty, followed by pooled regions.

    Its weights are [classifiers, features + 1] in the same order, and end in the bias.
    """

    def __init__(self, features: FeatureSet, plan: Plan, blobs: Blobs, start: int) -> None:
        """`start` is the number of the first of these pictures among the examples."""
        patches = features.get(Patches)
        self.regions = Regions(
            features.recipe,
            blobs[features[Descriptor]],
            blobs[features[RegionCodes]],
            blobs[features[Orientation]],
            patches=patches.decode(blobs[patches]) if patches and patches in blobs else None,
            boxes=plan.boxes,
        )
        self.rows = slice(start, start + len(self.regions))
        self._features = features
        self._blobs = blobs
        self._plan = plan
        self._is_hybrid = plan.layer == "resfeats"
        self._first_weight = _HYBRID_ATTRIBUTE_WEIGHT if self._is_hybrid else 1.0

    def _vectors(self, space: Space) -> Array:
        return space.vectors(*(self._blobs[feature] for feature in space.features))

    @cached_property
    def descriptor(self) -> Array:
        """[pictures, width]"""
        if not self._plan.descriptor_weight:
            return np.empty((len(self.regions), 0), np.float32)
        descriptor = self._vectors(self._features.richest_space)
        if self._is_hybrid:
            return descriptor
        attributes = self._vectors(self._features.space(_WHOLE_ATTRIBUTES))
        return np.hstack([descriptor, _WHOLE_ATTRIBUTE_WEIGHT * attributes])

    @cached_property
    def first_codes(self) -> Array:
        """[pictures, regions, width], for the first round."""
        return region_codes(self.regions, self._plan.first.layer, self._plan.first)

    @cached_property
    def refining_codes(self) -> Array:
        """The same for later rounds. The hybrid's say how a region differs from its picture at Res5c and Res4f."""
        if self._is_hybrid:
            spreads = [learned("res5c.spread"), learned("res4f.spread")]
            scales = np.concatenate([(spread * spread.sum()) ** -0.5 for spread in spreads]) * _HYBRID_REGION_WEIGHT
            return self.regions.shares @ (self.regions.differences * scales)
        if self._plan.layer == self._plan.first.layer:
            return self.first_codes
        return region_codes(self.regions, self._plan.layer, self._plan.first)

    def _normalised(self, refining_codes: Array) -> Array:
        if self._is_hybrid:
            return refining_codes
        return normalised(refining_codes, self._plan.layer, self._plan.first)

    def pool_all(self) -> Array:
        """[pictures, groups * width]: cross-region pooling for the first round."""
        return pool_codes(self.first_codes, self.regions.boxes, self._plan.first) * self._first_weight

    def pool_chosen(self, chosen: Array) -> Array:
        """[pictures, classifiers, width]: cross-region pooling over each classifier's context regions."""
        codes = self.refining_codes
        if self._plan.operator == "max":
            maxima = [of_picture[regions].max(axis=1) for of_picture, regions in zip(codes, chosen)]
            return self._normalised(np.stack(maxima))
        shares = np.zeros((*chosen.shape[:2], codes.shape[1]), np.float32)
        np.put_along_axis(shares, chosen, 1 / chosen.shape[2], axis=2)
        return self._normalised(shares @ codes)

    def refining_weights(self, weights: Array) -> Array:
        """The part of a later round's weights that applies to the regions."""
        return weights[:, -1 - self.refining_codes.shape[2] : -1]

    def region_scores(self, rounds: Sequence[Array]) -> Array:
        """[pictures, classifiers, regions]: Eq. 1 for the fusion of some rounds, whose weights carry their alpha."""
        scores = self._first_scores(rounds[0])
        if len(rounds) > 1:
            fused = np.sum([self.refining_weights(weights) for weights in rounds[1:]], axis=0)
            scores += self._normalised(self.refining_codes) @ fused.T
        return scores.transpose(0, 2, 1)

    def _first_scores(self, weights: Array) -> Array:
        """[pictures, regions, classifiers]. A region is scored with the weights of the group that it is pooled in."""
        first = self._plan.first
        codes = normalised(self.first_codes, first.layer, first)
        groups = groups_of(self.regions.boxes, first.layout)
        pooled_width = groups.shape[1] * codes.shape[2]
        weights = weights[:, -1 - pooled_width : -1] * self._first_weight
        if self._plan.positive_evidence:
            # A negative weight speaks of the whole picture. In Eq. 1 it would favour regions that show nothing.
            weights = weights.clip(0)
        scores = np.zeros((*codes.shape[:2], len(weights)), np.float32)
        for group, group_weights in enumerate(np.split(weights, groups.shape[1], axis=1)):
            members = np.broadcast_to(groups[:, group], codes.shape[:2])
            scores[members] += codes[members] @ group_weights.T
        return scores

    def context_regions(self, rounds: Sequence[Array]) -> Array:
        """[pictures, classifiers, K]: the numbers of the regions that score highest."""
        scores = np.ascontiguousarray(self.region_scores(rounds))
        kept = self._plan.kept
        return np.argpartition(scores, -kept, axis=2)[..., -kept:].astype(np.int16)

    def telling_boxes(self, rounds: Sequence[Array]) -> Array:
        """[pictures, classifiers, 4]: where each classifier finds its evidence, in the picture as it is shown."""
        scores = self.region_scores(rounds)
        if self._plan.boxes is None:
            best = telling_regions(scores, self.regions.boxes[:, None])
            return np.stack([self.regions.shown_box(picture, numbers) for picture, numbers in enumerate(best)])
        boxes = _around_strong_regions(scores, self._plan.boxes)
        return np.stack([turned(of_picture, -turns) for of_picture, turns in zip(boxes, self.regions.turns)])


def _around_strong_regions(scores: Array, boxes: Array) -> Array:
    """Patch regions are smaller than most objects, so the box is drawn around all that score nearly as the best."""
    lowest = scores.min(axis=-1, keepdims=True)
    is_strong = scores - lowest >= _STRONG_SHARE * (scores.max(axis=-1, keepdims=True) - lowest)
    starts = np.where(is_strong[..., None], boxes[:, :2], 1).min(axis=-2)
    ends = np.where(is_strong[..., None], boxes[:, 2:], 0).max(axis=-2)
    return np.concatenate([starts, ends], axis=-1)


def _needed_features(features: FeatureSet, plan: Plan) -> list[Feature]:
    needed = [features[Descriptor], features[RegionCodes], features[Orientation]]
    if "patches" in (plan.first.layer, plan.layer):
        needed.append(features[Patches])
    if plan.descriptor_weight:
        needed += [feature for feature in features.richest_space.features if feature not in needed]
    return needed


def map_contexts(compute: Callable[[Context], T], examples: Examples, plan: Plan) -> Iterator[T]:
    """One pass over the examples' stored codes, a block at a time."""
    features = examples.features
    needed = _needed_features(features, plan)
    size = pictures_per_block(examples.recipe)

    def compute_block(numbered: tuple[int, list[Sequence[bytes]]]) -> T:
        number, block = numbered
        return compute(Context(features, plan, dict(zip(needed, block)), number * size))

    return parallel_map(compute_block, enumerate(examples.blobs(needed, size)))
