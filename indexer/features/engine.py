"""What extraction needs of a device, and the choice between the two."""

import ctypes
import sys
from collections.abc import Sequence
from typing import Any, Protocol

from indexer.arrays import Array
from indexer.decode.photo import Facts
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from indexer.features.zoo import Graph

# uint8 [images, side, side, 3], in the engine's own memory.
Pixels = Any


class Engine(Protocol):
    # How many images it likes at once.
    batch: int

    def prepare(self, graph: Graph) -> object:
        """Loads the graph."""

    def load(self, sources: Sequence[Source], side: int) -> tuple[Pixels, list[Facts | LookalikeError]]:
        """The readable pictures squeezed into squares, and what became of every source."""

    def put(self, pixels: Array) -> Pixels: ...

    def fetch(self, pixels: Pixels) -> Array: ...

    def resize(self, pixels: Pixels, side: int) -> Pixels: ...

    def turn(self, pixels: Pixels, turns: Array) -> Pixels:
        """Each image by its own number of quarters, anticlockwise."""

    def crop(self, image: Pixels, boxes: Array, side: int) -> Pixels:
        """Warps boxes of one image, given as fractions [left, top, right, bottom], into squares."""

    def run(self, graph: Graph, *inputs: Any, outputs: Sequence[int] | None = None) -> list[Array]: ...


def _has_cuda_driver() -> bool:
    """Asked first, because importing torch takes seconds."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def uses_cuda(device: str) -> bool:
    if device != "cpu" and _has_cuda_driver():
        import torch

        if torch.cuda.is_available():
            return True
    if device == "cuda":
        raise LookalikeError("torch finds no CUDA device: check the NVIDIA driver, or use --device cpu")
    return False


def open_engine(device: str, threads: int) -> Engine:
    """`threads` work inside one network pass on the CPU."""
    if uses_cuda(device):
        from indexer.features.cuda import TorchEngine

        return TorchEngine("cuda")
    from indexer.features.cpu import OnnxEngine

    return OnnxEngine(threads)
