"""The features that a collection can be ranked by, and how each follows from stored parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.descriptor import descriptors, richest_feature
from indexer.features.pooling import NAMED_POOLINGS, Pooling, pool
from indexer.features.regions import Regions, pictures_per_block
from indexer.presets import Recipe


class Space(NamedTuple):
    recipe: Recipe
    feature: str
    parts: tuple[str, ...]
    # From the blobs of each part to unit vectors.
    vectors: Callable[[Sequence[Sequence[bytes]]], Array]
    block: int = 512
    whitened: bool = True
    clustered: bool = True

    @property
    def name(self) -> str:
        return f"{self.recipe.key}-{self.feature}"


def space_of(recipe: Recipe, feature: str | Pooling | None = None, temperature: float = 1) -> Space:
    """`temperature` is that of a pooling that names none. Ranking does best with the plain soft-max."""
    feature = feature or recipe.default_feature
    if feature in ("resfeats", richest_feature(recipe)):
        return Space(recipe, feature, ("descriptor",), lambda blobs: descriptors(blobs[0], recipe, feature))
    pooling = NAMED_POOLINGS.get(feature) if isinstance(feature, str) else feature
    if pooling is None:
        known = ", ".join(dict.fromkeys([richest_feature(recipe), "resfeats", *NAMED_POOLINGS]))
        raise LookalikeError(f"the preset {recipe.name} has no feature {feature!r}: choose from {known}")
    name = next((name for name, named in NAMED_POOLINGS.items() if named == pooling), None)
    pooling = msgspec.structs.replace(pooling, temperature=pooling.temperature or temperature)
    return Space(
        recipe,
        name or f"da-{xxh3_64_hexdigest(msgspec.json.encode(pooling))[:8]}",
        ("descriptor", "regions"),
        lambda blobs: pool(Regions(recipe, *blobs), pooling),
        pictures_per_block(recipe),
        whitened=recipe.whiten_attributes,
    )


def text_space(recipe: Recipe) -> Space:
    """Never clustered: texts lie far from all images, so the nearest clusters miss the best matches."""
    from indexer.features.text import image_embeddings

    return Space(recipe, "text", ("text",), lambda blobs: image_embeddings(blobs[0]), whitened=False, clustered=False)
