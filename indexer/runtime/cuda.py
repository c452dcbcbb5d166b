"""The torch path: JPEG decoding, resizing and half-precision networks on the device. Tests run it on torch's CPU."""

import io
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.ops import roi_align

from indexer.arrays import Array, finite
from indexer.decode import colour, exif
from indexer.decode.photo import Facts
from indexer.decode.source import Source
from indexer.errors import NonFiniteError
from indexer.models import graphs
from indexer.models.graph import Graph
from indexer.runtime.squares import Decoded, decode_squares

# Above this, decoding at an eighth of the size on the CPU beats decoding in full on the device.
_DEVICE_PIXELS = 2_500_000
# An EXIF orientation as: swap the axes, then flip these of [channels, rows, columns].
_UPRIGHT = {2: [2], 3: [1, 2], 4: [1], 5: [], 6: [2], 7: [1, 2], 8: [1]}

Method = TypeVar("Method", bound=Callable[..., Any])


class _Header(NamedTuple):
    facts: Facts
    orientation: int


def _plain_jpeg(source: Source) -> _Header | None:
    """None unless the device's decoder gives the same picture as Pillow."""
    data = source.data
    if not data or not data.startswith(b"\xff\xd8") or not data.endswith(b"\xff\xd9"):
        return None
    try:
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
    except Exception:  # The CPU's decoder will name the reason.
        return None
    is_plain = image.mode == "RGB" and not {"progressive", "adobe"} & image.info.keys()
    if not is_plain or colour.srgb_transform(image.info.get("icc_profile"), "RGB"):
        return None
    if min(image.size) < 32 or image.width * image.height > _DEVICE_PIXELS:
        return None
    orientation = exif.orientation_of(image)
    return _Header(Facts(*exif.upright_size(image.size, orientation), exif.date_taken(image)), orientation)


def _upright(channels_first: Tensor, orientation: int) -> Tensor:
    if orientation == 1:
        return channels_first
    swapped = channels_first.transpose(1, 2) if orientation >= 5 else channels_first
    return swapped.flip(_UPRIGHT[orientation])


def _resized(channels_first: Tensor, side: int) -> Tensor:
    smooth = functional.interpolate(channels_first.float(), (side, side), mode="bicubic", antialias=True)
    return smooth.round_().clamp_(0, 255).byte()


def _exclusive(method: Method) -> Method:
    """Keeps other threads from queuing kernels while this one decodes; see `_decode_on_device`."""

    @wraps(method)
    def locked(engine: "TorchEngine", *arguments: Any, **options: Any) -> Any:
        with engine.queue_lock:
            return method(engine, *arguments, **options)

    return cast(Method, locked)


class TorchEngine:
    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.batch = 128 if self.device.type == "cuda" else 8
        # Half precision overflows where float32 would not.
        self.device_errors: tuple[type[Exception], ...] = (RuntimeError, NonFiniteError)
        self.queue_lock = threading.RLock()
        self._pass_size = self.batch
        self._modules: dict[Graph, nn.Module] = {}

    def prepare_all(self, graphs: Sequence[Graph], lazily: bool = False) -> None:
        for graph in graphs:
            self.prepare(graph)

    @_exclusive
    def prepare(self, graph: Graph) -> nn.Module:
        if graph not in self._modules:
            # Nobody has checked a user's model in half precision.
            dtype = torch.float16 if self.device.type == "cuda" and not graph.custom else torch.float32
            module = graphs.build(graph).to(self.device, dtype)
            self._modules[graph] = module if graph.custom else module.to(memory_format=torch.channels_last)
        return self._modules[graph]

    def load(self, sources: Sequence[Source], side: int) -> tuple[Tensor, list[Decoded]]:
        headers = {position: header for position, source in enumerate(sources) if (header := _plain_jpeg(source))}
        try:
            squares = self._decode_on_device(sources, headers, side)
        except RuntimeError:  # One damaged file, or too little memory, fails the whole batch.
            squares = {}
        outcomes: dict[int, Decoded] = {position: headers[position].facts for position in squares}
        others = [position for position in range(len(sources)) if position not in squares]
        other_squares, other_outcomes = decode_squares([sources[position] for position in others], side)
        outcomes.update(zip(others, other_outcomes))
        readable = [position for position in others if isinstance(outcomes[position], Facts)]
        with self.queue_lock:
            squares.update(zip(readable, self.put(other_squares)))
            ordered = [squares[position] for position in sorted(squares)]
            pixels = torch.stack(ordered) if ordered else self.put(other_squares)
        return pixels, [outcomes[position] for position in range(len(sources))]

    @_exclusive
    def _decode_on_device(self, sources: Sequence[Source], headers: dict[int, _Header], side: int) -> dict[int, Tensor]:
        """Upright squares [side, side, 3] by position.

        The decoder writes from a stream of its own, into memory that kernels still in the queue may be reading. So the
        queue is emptied first, and stays empty until the decoder is done.
        """
        if not headers:
            return {}
        encoded = [torch.frombuffer(bytearray(sources[position].read()), dtype=torch.uint8) for position in headers]
        self._finish_queued_work()
        decoded = decode_jpeg(encoded, ImageReadMode.RGB, self.device)
        self._finish_queued_work()
        by_shape: dict[torch.Size, dict[int, Tensor]] = defaultdict(dict)
        for position, image in zip(headers, decoded):
            by_shape[image.shape][position] = image
        squares = {}
        for images in by_shape.values():
            resized = _resized(torch.stack(list(images.values())), side)
            for position, image in zip(images, resized):
                squares[position] = _upright(image, headers[position].orientation).permute(1, 2, 0)
        return squares

    def _finish_queued_work(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    @_exclusive
    def put(self, pixels: Array) -> Tensor:
        return torch.tensor(pixels, device=self.device)

    @_exclusive
    def fetch(self, pixels: Tensor) -> Array:
        return pixels.cpu().numpy()

    @_exclusive
    def take(self, pixels: Tensor, positions: Array) -> Tensor:
        return pixels[self.put(positions)]

    @_exclusive
    def resize(self, pixels: Tensor, side: int) -> Tensor:
        if pixels.shape[1] == side:
            return pixels
        return _resized(pixels.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)

    @_exclusive
    def turn(self, pixels: Tensor, turns: Array) -> Tensor:
        return torch.stack([image.rot90(int(quarters)) for image, quarters in zip(pixels, turns)])

    @_exclusive
    def crop(self, image: Tensor, boxes: Array, side: int) -> Tensor:
        areas = self.put(boxes.astype(np.float32) * len(image))
        crops = roi_align(image.permute(2, 0, 1)[None].float(), [areas], side, aligned=True)
        return crops.round_().byte().permute(0, 2, 3, 1).contiguous()

    @_exclusive
    @torch.inference_mode()
    def run(self, graph: Graph, *inputs: Any, outputs: Sequence[int] | None = None) -> list[Array]:
        module = self.prepare(graph)
        first, *rest = (torch.as_tensor(value, device=self.device) for value in inputs)
        passes = []
        done = 0
        while done < len(first):
            piece = first[done : done + self._pass_size]
            try:
                results = module(piece, *rest)
                passes.append([self.fetch(results[at].float()) for at in outputs or range(len(results))])
                done += len(piece)
            except torch.OutOfMemoryError:
                if len(piece) == 1:
                    raise
                self._pass_size = len(piece) // 2
        return [finite(np.concatenate(pieces)) for pieces in zip(*passes)]
