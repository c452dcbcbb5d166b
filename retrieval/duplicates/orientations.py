"""The eight ways to turn and mirror a picture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array


class Orientation(NamedTuple):
    turns: int
    mirrored: bool

    def apply(self, pixels: Array, axes: tuple[int, int] = (0, 1)) -> Array:
        turned = np.rot90(pixels, self.turns, axes)
        return np.flip(turned, axes[1]) if self.mirrored else turned

    def undo(self, pixels: Array) -> Array:
        unmirrored = np.flip(pixels, 1) if self.mirrored else pixels
        return np.rot90(unmirrored, -self.turns)

    @property
    def swaps_sides(self) -> bool:
        return self.turns % 2 == 1


ORIENTATIONS = tuple(Orientation(turns, mirrored) for mirrored in (False, True) for turns in range(4))


def best_orientation(square: Array, reference: Array, choices: Iterable[Orientation] = ORIENTATIONS) -> Orientation:
    """The one that makes `square` most like `reference`."""
    target = reference.astype(np.float32)
    return min(choices, key=lambda orientation: np.square(orientation.apply(square) - target).sum())
