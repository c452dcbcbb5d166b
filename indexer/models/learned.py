"""The small arrays that ship with the package. `training/` makes them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

from indexer.arrays import Array

FOLDER = Path(__file__).parents[1] / "learned"


@cache
def learned(name: str) -> Array:
    """A matrix stored in int8 comes with a scale for each column."""
    array = np.load(FOLDER / f"{name}.npy")
    if array.dtype == np.int8:
        return array * np.load(FOLDER / f"{name}.scale.npy")
    return array.astype(np.float32)


@cache
def learned_digest(name: str) -> str:
    """Of every shipped file whose name starts with this one."""
    digest = xxhash.xxh3_64()
    for file in sorted(os.listdir(FOLDER)):
        if file.startswith(f"{name}."):
            digest.update((FOLDER / file).read_bytes())
    return digest.hexdigest()
