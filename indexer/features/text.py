"""SigLIP's image embedding, in whose space free text can be placed."""

from dataclasses import dataclass

import numpy as np

from indexer.arrays import Array, unit
from indexer.errors import require_extra
from indexer.features.feature import Space, VectorFeature
from indexer.models.graph import Graph
from indexer.models.learned import FOLDER
from indexer.runtime.engine import Engine

_TEXT_GRAPH = Graph("siglip", "text")


@dataclass(frozen=True)
class Text(VectorFeature):
    name = "text"
    graphs = (Graph("siglip", "image"),)

    def prepare(self) -> None:
        """Now, so that searching needs no network later."""
        from indexer.runtime.cpu import exported
        from indexer.runtime.tokenizer import tokenizer

        require_extra("transformers", "text", "search by text")
        tokenizer()
        exported(_TEXT_GRAPH)

    def spaces(self) -> list[Space]:
        """Not clustered: texts lie far from all images, so the nearest clusters miss the best matches."""
        return [Space(self.name, (self,), self.decode, whitened=False, clustered=False)]


def embed_text(engine: Engine, text: str) -> Array:
    from indexer.runtime.tokenizer import tokens_of

    return unit(engine.run(_TEXT_GRAPH, tokens_of(text))[0])[0]


def nonsense_embedding() -> Array:
    """The mean embedding of random letters, from training/nonsense.py."""
    return np.load(FOLDER / "siglip.nonsense.npy")
