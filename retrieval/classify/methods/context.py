"""CARR's view of a block of pictures: score regions for each classifier, pick the context, pool it again."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.choices import LAYERS
from indexer.errors import LookalikeError
from indexer.features.descriptor import descriptors
from indexer.features.pooling import NAMED_POOLINGS, Pooling, groups_of, pool_codes, root_sift
from indexer.features.regions import Regions
from indexer.models.learned import learned
from indexer.presets import Recipe
from retrieval.classify.options import TrainingOptions

# Beside the unit descriptor of the "resfeats" layer: the length of the attributes, and of a cell's difference.
_ATTRIBUTE_WEIGHT = 0.5
_REGION_WEIGHT = 0.25


class Plan(NamedTuple):
    first: Pooling
    layer: str
    operator: str
    # K, the number of context regions.
    kept: int


def plan_of(recipe: Recipe, options: TrainingOptions) -> Plan:
    first = options.feature or "da-multi"
    pooling = NAMED_POOLINGS.get(first) if isinstance(first, str) else first
    if pooling is None:
        raise LookalikeError(f"CARR starts from pooled regions: choose the feature {' or '.join(NAMED_POOLINGS)}")
    layer = options.refine_layer or ("resfeats" if recipe.has_cell_map and not options.multi_label else "fc1")
    if layer not in LAYERS and not (layer == "resfeats" and recipe.has_cell_map):
        raise LookalikeError(f"the preset {recipe.name} cannot refine with {layer}: choose from {', '.join(LAYERS)}")
    return Plan(pooling, layer, options.refine_operator, math.ceil(options.beta * recipe.region_count))


class Context:
    """A round's features are those `shared` by all rounds and classifiers, followed by pooled regions.

    Only the "resfeats" layer has a shared part. There a region is the picture's exact descriptor, followed by how the
    region differs from the whole at Res4f and Res5c.
    """

    def __init__(self, regions: Regions, plan: Plan) -> None:
        self.regions, self._plan = regions, plan
        self._is_split = plan.layer == "resfeats"

    @cached_property
    def _first_codes(self) -> Array:
        return self.regions.codes(self._plan.first.layer, self._plan.first.temperature)

    @cached_property
    def _codes(self) -> Array:
        if self._is_split:
            spreads = [learned("res5c.spread"), learned("res4f.spread")]
            scales = np.concatenate([(spread * spread.sum()) ** -0.5 for spread in spreads]) * _REGION_WEIGHT
            return self.regions.shares @ (self.regions.differences * scales)
        if self._plan.layer == self._plan.first.layer:
            return self._first_codes
        return self.regions.codes(self._plan.layer, self._plan.first.temperature)

    def _normalised(self, codes: Array) -> Array:
        return codes if self._is_split else root_sift(codes)

    def first_features(self) -> Array:
        pooled = pool_codes(self._first_codes, self.regions.boxes, self._plan.first)
        return pooled * _ATTRIBUTE_WEIGHT if self._is_split else pooled

    def shared(self) -> Array:
        if self._is_split:
            return descriptors(self.regions.descriptors, self.regions.recipe.transformer)
        return np.empty((len(self.regions), 0), np.float32)

    def region_scores(self, first: Array, refined: Sequence[Array]) -> Array:
        """[pictures, classifiers, regions]: Eq. 1, summed over the rounds so far. The weights already carry alpha.

        `first` is [classifiers, features + 1]; a region is scored with the weights of its own scale bin.
        """
        codes, groups = root_sift(self._first_codes), groups_of(self.regions.boxes, self._plan.first.layout)
        pictures, count, width = codes.shape
        first = first[:, -1 - groups.shape[1] * width : -1] * (_ATTRIBUTE_WEIGHT if self._is_split else 1)
        scores = np.zeros((pictures, count, len(first)), np.float32)
        for group in range(groups.shape[1]):
            members = np.broadcast_to(groups[:, group], (pictures, count))
            scores[members] += codes[members] @ first[:, group * width : (group + 1) * width].T
        if refined:
            own = self._normalised(self._codes)
            scores += own @ sum(weights[:, -1 - own.shape[2] : -1] for weights in refined).T  # type: ignore[union-attr]
        return scores.transpose(0, 2, 1)

    def top_regions(self, scores: Array) -> Array:
        """[pictures, classifiers, K]"""
        return np.argpartition(np.ascontiguousarray(scores), -self._plan.kept, axis=2)[..., -self._plan.kept :].astype(
            np.int16
        )

    def pooled(self, chosen: Array) -> Array:
        """[pictures, classifiers, width]"""
        if self._plan.operator == "max":
            return self._normalised(np.stack([codes[picks].max(axis=1) for codes, picks in zip(self._codes, chosen)]))
        shares = np.zeros((*chosen.shape[:2], self._codes.shape[1]), np.float32)
        np.put_along_axis(shares, chosen, 1 / chosen.shape[2], axis=2)
        return self._normalised(shares @ self._codes)
