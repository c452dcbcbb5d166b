"""Free text as SigLIP's tokens."""

from functools import cache
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError, require_extra
from indexer.models.downloads import model_file
from indexer.runtime.model_cache import load_cached

_TOKENS = 64
_END_TOKEN = 1


@cache
def tokenizer() -> Any:
    require_extra("tokenizers", "text", "search by text")
    from tokenizers import Tokenizer

    def copy(target: Path) -> None:
        copyfile(model_file("siglip", "tokenizer.json"), target)

    return load_cached("siglip-tokenizer.json", copy, lambda path: Tokenizer.from_file(str(path)))


def tokens_of(text: str) -> Array:
    ids = tokenizer().encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids
    if not ids:
        raise LookalikeError("the text to search for holds no words")
    if len(ids) >= _TOKENS:
        raise LookalikeError(f"the text is longer than the limit of {_TOKENS - 1} tokens (about 45 words)")
    # The model was trained on texts padded with the end token.
    return np.array([ids + [_END_TOKEN] * (_TOKENS - len(ids))])
