"""What extraction needs of a device, and the choice between the two."""

import ctypes
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from indexer.arrays import Array
from indexer.decode.source import Source
from indexer.errors import LookalikeError, reason_of
from indexer.models.graph import Graph
from indexer.progress import log
from indexer.runtime.squares import Decoded

# uint8 [images, side, side, 3], in the engine's own memory. Only the engine's methods may compute with them.
Pixels = Any


class Engine(Protocol):
    # How many images it likes at once.
    batch: int
    # What it raises when the device is at fault, and no picture.
    device_errors: tuple[type[Exception], ...]

    def prepare_all(self, graphs: Sequence[Graph], lazily: bool = False) -> None:
        """Downloads and loads them. `lazily`, a graph may be loaded only when it first runs."""

    def load(self, sources: Sequence[Source], side: int) -> tuple[Pixels, list[Decoded]]:
        """The readable pictures squeezed into squares, and what became of every source."""

    def put(self, pixels: Array) -> Pixels: ...

    def fetch(self, pixels: Pixels) -> Array: ...

    def take(self, pixels: Pixels, positions: Array) -> Pixels: ...

    def resize(self, pixels: Pixels, side: int) -> Pixels: ...

    def turn(self, pixels: Pixels, turns: Array) -> Pixels:
        """Each image by its own number of quarters, anticlockwise."""

    def crop(self, image: Pixels, boxes: Array, side: int) -> Pixels:
        """Warps boxes of one image, given as fractions [left, top, right, bottom], into squares."""

    def run(self, graph: Graph, *inputs: Any, outputs: Sequence[int] | None = None) -> list[Array]:
        """Raises `NonFiniteError` sooner than return a NaN or an infinity."""


def _has_cuda_driver() -> bool:
    """Asked first, because importing torch takes seconds."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def _cuda_fault() -> str | None:
    """torch calls a card available even if it has no kernels for it, so only running one tells."""
    import torch

    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    try:
        ones = torch.ones((1, 1, 2, 2), dtype=torch.float16, device="cuda")
        torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"torch cannot use the GPU ({reason_of(error)})"
    return None


@cache
def uses_cuda(device: str) -> bool:
    if device == "cpu":
        return False
    if device == "auto" and not _has_cuda_driver():
        return False
    fault = _cuda_fault() if _has_cuda_driver() else "torch finds no CUDA device"
    if fault and device == "cuda":
        raise LookalikeError(f"{fault}: check the NVIDIA driver, or use --device cpu")
    if fault:
        log.warning("Using the CPU, since %s", fault)
    return fault is None


def open_engine(device: str, threads: int) -> Engine:
    """`threads` work inside one network pass on the CPU."""
    if uses_cuda(device):
        from indexer.runtime.cuda import TorchEngine

        return TorchEngine("cuda")
    from indexer.runtime.cpu import OnnxEngine

    return OnnxEngine(threads)
