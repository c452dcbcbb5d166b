"""All that one collection computes: its preset's features, the optional ones, and the user's own."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.features.deep_attributes import attribute_space
from indexer.features.feature import Feature, Space
from indexer.features.optional import ALWAYS, OPTIONAL
from indexer.features.patches import Patches
from indexer.features.pooling import NAMED_POOLINGS, Pooling
from indexer.features.regions import RegionCodes
from indexer.features.registry import features_of
from indexer.presets import Recipe

F = TypeVar("F", bound=Feature)


class FeatureSet:
    """Looked up by class, as in `features[Descriptor]`."""

    def __init__(self, recipe: Recipe, optional: Sequence[str] = (), own: Sequence[Feature] = ()) -> None:
        self.recipe = recipe
        self.of_preset = features_of(recipe)
        self.optional = [OPTIONAL[name] for name in optional]
        self.own = list(own)
        self._all = [*self.of_preset, *ALWAYS, *self.optional, *self.own]
        names = [feature.name for feature in self._all]
        for feature in self.own:
            if names.count(feature.name) > 1 or feature.name in (*OPTIONAL, *NAMED_POOLINGS, "joined", "resfeats"):
                raise LookalikeError(f"there is a feature called {feature.name!r} already: give yours another name")

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._all)

    def get(self, kind: type[F]) -> F | None:
        return next((feature for feature in self._all if isinstance(feature, kind)), None)

    def __getitem__(self, kind: type[F]) -> F:
        feature = self.get(kind)
        if feature is None:
            raise LookalikeError(f"the collection has no {kind.name} features")
        return feature

    @property
    def side(self) -> int:
        """Pictures are decoded into squares of this side, whichever features they still lack."""
        return max(feature.side for feature in self.of_preset)

    @cached_property
    def _spaces(self) -> dict[str, Space]:
        return {space.name: space for feature in self._all for space in feature.spaces()}

    @property
    def space_names(self) -> list[str]:
        return [*self._spaces, *NAMED_POOLINGS]

    @property
    def richest_space(self) -> Space:
        return self._spaces.get("joined") or self._spaces["resfeats"]

    def space(self, feature: str | Pooling | None = None, temperature: float = 1) -> Space:
        """By default, the preset's. `temperature` is that of a pooling that names none; 1 ranks best."""
        feature = feature or self.recipe.default_feature
        if isinstance(feature, Pooling):
            return attribute_space(self.recipe, feature, temperature)
        if feature in NAMED_POOLINGS:
            return attribute_space(self.recipe, NAMED_POOLINGS[feature], temperature)
        if feature not in self._spaces:
            known = ", ".join(self.space_names)
            raise LookalikeError(f"the preset {self.recipe.name} has no feature {feature!r}: choose from {known}")
        return self._spaces[feature]

    @cached_property
    def key(self) -> str:
        """Covers what classifiers are trained on. A classifier with another key cannot be used."""
        region_keys = [feature.key for feature in self._all if isinstance(feature, RegionCodes | Patches)]
        return short_digest(self.richest_space.key, region_keys, self.recipe.temperature)

    def key_with(self, feature: str | Pooling | None) -> str:
        """For a classifier that was trained on this feature. One that is not the preset's has a version of its own."""
        is_added = any(space.name == feature for added in [*self.optional, *self.own] for space in added.spaces())
        is_unknown = isinstance(feature, str) and feature not in self.space_names
        return self.space(feature).key if is_added or is_unknown else self.key
