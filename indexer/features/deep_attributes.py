"""Pooled region codes as a space to search or classify in."""

from collections.abc import Sequence

from msgspec.structs import replace

from indexer.arrays import Array
from indexer.features.attribute_whitening import whitening_key
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Space
from indexer.features.pooling import NAMED_POOLINGS, SCALE_WEIGHTS, Pooling, pool
from indexer.features.regions import RegionCodes, Regions, pictures_per_block
from indexer.presets import Recipe


def attribute_space(recipe: Recipe, pooling: Pooling, temperature: float) -> Space:
    """`temperature` is that of a pooling that names none."""
    name = pooling.name if pooling.name in NAMED_POOLINGS else "da"
    pooling = pooling.settled(prefer_log=recipe.whiten_attributes)
    if pooling.normalisation == "log":
        settings: object = (pooling, SCALE_WEIGHTS, whitening_key())
    else:
        pooling = replace(pooling, temperature=pooling.temperature or temperature)
        settings = pooling

    def vectors(descriptors: Sequence[bytes], regions: Sequence[bytes]) -> Array:
        return pool(Regions(recipe, descriptors, regions), pooling)

    features = (Descriptor(recipe.transformer), RegionCodes.of(recipe))
    return Space(name, features, vectors, settings, pictures_per_block(recipe), whitened=recipe.whiten_attributes)
