"""The torch path: JPEG decoding, resizing and half-precision networks on the device. Tests run it on torch's CPU."""

import io
import threading
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.ops import roi_align

from indexer.arrays import Array
from indexer.decode import colour, exif
from indexer.decode.photo import Facts
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from indexer.features import graphs
from indexer.features.cpu import OnnxEngine
from indexer.features.zoo import Graph

# Above this, decoding at an eighth of the size on the CPU beats decoding in full on the device.
_DEVICE_PIXELS = 2_500_000
# An EXIF orientation as: swap the axes, then flip these of [channels, rows, columns].
_UPRIGHT = {2: [2], 3: [1, 2], 4: [1], 5: [], 6: [2], 7: [1, 2], 8: [1]}

warnings.filterwarnings("ignore", "The given buffer is not writable")


def _plain_jpeg(source: Source) -> tuple[Facts, int] | None:
    """Facts and orientation, if the device's decoder gives the same picture as Pillow."""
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
    return Facts(*exif.upright_size(image.size, orientation), exif.date_taken(image)), orientation


def _resized(channels_first: Tensor, side: int) -> Tensor:
    smooth = functional.interpolate(channels_first.float(), (side, side), mode="bicubic", antialias=True)
    return smooth.round_().clamp_(0, 255).byte()


class TorchEngine:
    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.dtype = torch.float16 if self.device.type == "cuda" else torch.float32
        self.batch = 128 if self.device.type == "cuda" else 8
        self._pass_size = self.batch
        self._modules: dict[Graph, nn.Module] = {}
        self._lock = threading.Lock()

    def prepare(self, graph: Graph) -> nn.Module:
        with self._lock:
            if graph not in self._modules:
                module = graphs.build(graph).to(self.device, self.dtype)
                self._modules[graph] = module.to(memory_format=torch.channels_last)
        return self._modules[graph]

    def load(self, sources: Sequence[Source], side: int) -> tuple[Tensor, list[Facts | LookalikeError]]:
        pixels = torch.empty((len(sources), 3, side, side), dtype=torch.uint8, device=self.device)
        outcomes: dict[int, Facts | LookalikeError] = {}
        plain = {position: header for position, source in enumerate(sources) if (header := _plain_jpeg(source))}
        try:
            self._decode_on_device({position: sources[position] for position in plain}, pixels)
        except RuntimeError:  # One damaged file, or too little memory, fails the whole batch.
            plain = {}
        for position, (facts, orientation) in plain.items():
            outcomes[position] = facts
            if orientation != 1:
                image = pixels[position].transpose(1, 2) if orientation >= 5 else pixels[position]
                pixels[position] = image.flip(_UPRIGHT[orientation]).clone()
        others = [position for position in range(len(sources)) if position not in plain]
        squares, results = OnnxEngine(1).load([sources[position] for position in others], side)
        outcomes.update(zip(others, results))
        if len(squares):
            pixels[[at for at in others if isinstance(outcomes[at], Facts)]] = self.put(squares).permute(0, 3, 1, 2)
        ordered = [outcomes[position] for position in range(len(sources))]
        readable = [position for position, outcome in enumerate(ordered) if isinstance(outcome, Facts)]
        return pixels[readable].permute(0, 2, 3, 1).contiguous(), ordered

    def _decode_on_device(self, sources: dict[int, Source], pixels: Tensor) -> None:
        if not sources:
            return
        encoded = [torch.frombuffer(source.data, dtype=torch.uint8) for source in sources.values()]
        by_shape: dict[torch.Size, dict[int, Tensor]] = defaultdict(dict)
        for position, image in zip(sources, decode_jpeg(encoded, ImageReadMode.RGB, self.device)):
            by_shape[image.shape][position] = image
        for images in by_shape.values():
            pixels[list(images)] = _resized(torch.stack(list(images.values())), pixels.shape[-1])

    def put(self, pixels: Array) -> Tensor:
        return torch.tensor(pixels, device=self.device)

    def fetch(self, pixels: Tensor) -> Array:
        return pixels.cpu().numpy()

    def resize(self, pixels: Tensor, side: int) -> Tensor:
        return pixels if pixels.shape[1] == side else _resized(pixels.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)

    def turn(self, pixels: Tensor, turns: Array) -> Tensor:
        return torch.stack([image.rot90(int(quarters)) for image, quarters in zip(pixels, turns)])

    def crop(self, image: Tensor, boxes: Array, side: int) -> Tensor:
        areas = self.put(boxes.astype(np.float32) * len(image))
        crops = roi_align(image.permute(2, 0, 1)[None].float(), [areas], side, aligned=True)
        return crops.round_().byte().permute(0, 2, 3, 1).contiguous()

    @torch.inference_mode()
    def run(self, graph: Graph, *inputs: Any, outputs: Sequence[int] | None = None) -> list[Array]:
        module = self.prepare(graph)
        first, *rest = (torch.as_tensor(value, device=self.device) for value in inputs)
        passes, done = [], 0
        while done < len(first):
            piece = first[done : done + self._pass_size]
            try:
                results = module(piece, *rest)
                passes.append([self.fetch(results[at].float()) for at in outputs or range(len(results))])
                done += len(piece)
            except torch.OutOfMemoryError:
                if len(piece) == 1:
                    raise LookalikeError(
                        "the GPU is out of memory: close other programs, or use --device cpu"
                    ) from None
                self._pass_size = len(piece) // 2
        return [np.concatenate(pieces) for pieces in zip(*passes)]
