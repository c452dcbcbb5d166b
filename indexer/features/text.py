"""Free text as a vector in the space of SigLIP's image embeddings."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np

from indexer.arrays import Array, unit
from indexer.errors import LookalikeError, require_extra
from indexer.features.codec import as_rows, unpack_blocks
from indexer.features.engine import Engine
from indexer.features.model_cache import cached
from indexer.features.zoo import Graph, model_file

TEXT_GRAPH = Graph("siglip", "text")
TEXT_TOKENS = 64
_WIDTH = 768
_END_TOKEN = 1


@cache
def tokenizer() -> Any:
    require_extra("tokenizers", "text", "search by text")
    from tokenizers import Tokenizer

    def copy(target: Path) -> None:
        os.replace(copyfile(model_file("siglip", "tokenizer.json"), target.with_suffix(".draft")), target)

    return Tokenizer.from_file(str(cached("siglip-tokenizer.json", copy)))


def tokens_of(text: str) -> Array:
    ids = tokenizer().encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids
    if not ids:
        raise LookalikeError("the text to search for holds no words")
    if len(ids) >= TEXT_TOKENS:
        raise LookalikeError(f"the text is longer than the limit of {TEXT_TOKENS - 1} tokens (about 45 words)")
    # The model was trained on texts padded with the end token.
    return np.array([ids + [_END_TOKEN] * (TEXT_TOKENS - len(ids))])


def embed_text(engine: Engine, text: str) -> Array:
    return unit(engine.run(TEXT_GRAPH, tokens_of(text))[0])[0]


def image_embeddings(blobs: Sequence[bytes]) -> Array:
    return unit(unpack_blocks(as_rows(blobs), [_WIDTH])[0])
