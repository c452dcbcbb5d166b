"""The whole-picture descriptor: pooled ResFeats of three stages and, where the recipe has it, DINOv2."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit
from indexer.choices import STAGES
from indexer.features.codec import as_rows, pack_blocks, unpack_blocks
from indexer.features.learned import learned
from indexer.presets import Recipe

_STAGE_WIDTHS = (512, 1024, 2048)
# How much each block counts: the three stages, then DINOv2's class token and pooled patches.
_WEIGHTS: dict[str | None, tuple[float, ...]] = {
    None: (0.7, 1.0, 1.0),
    "dinov2-small": (0.6, 0.6, 0.4, 0.7, 1.3),
    "dinov2-base": (0.3, 0.3, 0.2, 0.7, 1.3),
}


def pack_descriptors(stage_means: Sequence[Array], transformer_blocks: Sequence[Array]) -> Array:
    return pack_blocks([*(np.sqrt(np.maximum(mean, 0)) for mean in stage_means), *transformer_blocks])


def stage_means(blobs: Sequence[bytes]) -> list[Array]:
    """Res3d, Res4f and Res5c, each averaged over its cells with `centre_weights`."""
    return [np.square(roots) for roots in unpack_blocks(as_rows(blobs), _STAGE_WIDTHS)]


def richest_feature(recipe: Recipe) -> str:
    return "joined" if recipe.transformer else "resfeats"


def descriptors(blobs: Sequence[bytes], recipe: Recipe, feature: str | None = None) -> Array:
    """Unprojected unit vectors. They are centred on shipped means, so they depend on no other picture."""
    weights = _WEIGHTS[None if feature == "resfeats" else recipe.transformer]
    names = [*STAGES, f"{recipe.transformer}.token", f"{recipe.transformer}.pooled"][: len(weights)]
    centres = [learned(f"{name}.centre") for name in names]
    blocks = unpack_blocks(as_rows(blobs), [len(centre) for centre in centres])
    return unit(np.hstack([unit(unit(block) - mean) * weight for block, mean, weight in zip(blocks, centres, weights)]))
