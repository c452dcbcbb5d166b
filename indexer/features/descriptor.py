"""The whole-picture descriptor: pooled ResFeats of three stages and, where the preset has it, DINOv2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from indexer.arrays import Array, unit
from indexer.choices import STAGES
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs, as_rows, pack_blocks, unpack_blocks
from indexer.features.feature import Space
from indexer.features.orientation import UprightFeature
from indexer.features.resnet import SUMMARY, summary_of
from indexer.models.graph import Graph
from indexer.models.learned import learned, learned_digest

_STAGE_WIDTHS = (512, 1024, 2048)
# How much each block counts: the three stages, then DINOv2's class token and pooled patches.
_WEIGHTS: dict[str | None, tuple[float, ...]] = {
    None: (0.7, 1.0, 1.0),
    "dinov2-small": (0.6, 0.6, 0.4, 0.7, 1.3),
    "dinov2-base": (0.3, 0.3, 0.2, 0.7, 1.3),
}


def _centre_names(transformer: str | None) -> list[str]:
    blocks = [*STAGES, f"{transformer}.token", f"{transformer}.pooled"] if transformer else STAGES
    return [f"{block}.centre" for block in blocks]


def stage_means(blobs: Sequence[bytes]) -> list[Array]:
    """Res3d, Res4f and Res5c, each averaged over its cells with `centre_weights`."""
    return [np.square(roots) for roots in unpack_blocks(as_rows(blobs), _STAGE_WIDTHS)]


def descriptors(blobs: Sequence[bytes], transformer: str | None) -> Array:
    """Unprojected unit vectors. They are centred on shipped means, so they depend on no other picture."""
    centres = [learned(name) for name in _centre_names(transformer)]
    blocks = unpack_blocks(as_rows(blobs), [len(centre) for centre in centres])
    weighted = [
        unit(unit(block) - centre) * weight for block, centre, weight in zip(blocks, centres, _WEIGHTS[transformer])
    ]
    return unit(np.hstack(weighted))


@dataclass(frozen=True)
class Descriptor(UprightFeature):
    name = "descriptor"

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return (SUMMARY, *self.orientation.graphs[:1])

    def extract(self, batch: Batch) -> Sequence[bytes]:
        summary = summary_of(self.orientation.upright(batch))
        blocks = [np.sqrt(np.maximum(mean, 0)) for mean in (summary.res3d, summary.res4f, summary.res5c)]
        if self.transformer:
            tokens = self.orientation.upright_tokens(batch)
            blocks += [tokens.class_token, tokens.pooled_patches]
        return as_blobs(pack_blocks(blocks))

    def decode(self, blobs: Sequence[bytes]) -> Array:
        return descriptors(blobs, self.transformer)

    def _space(self, name: str, transformer: str | None) -> Space:
        settings = (_WEIGHTS[transformer], [learned_digest(centre) for centre in _centre_names(transformer)])
        return Space(name, (self,), partial(descriptors, transformer=transformer), settings)

    def spaces(self) -> list[Space]:
        resfeats = self._space("resfeats", None)
        return [self._space("joined", self.transformer), resfeats] if self.transformer else [resfeats]
