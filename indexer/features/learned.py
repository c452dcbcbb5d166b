"""The small arrays that ship with the package. `training/` makes them."""

from functools import cache
from pathlib import Path

import numpy as np

from indexer.arrays import Array

FOLDER = Path(__file__).parents[1] / "learned"


@cache
def learned(name: str) -> Array:
    """A matrix stored in int8 comes with a scale for each column."""
    array = np.load(FOLDER / f"{name}.npy")
    if array.dtype == np.int8:
        return array * np.load(FOLDER / f"{name}.scale.npy")
    return array.astype(np.float32)
