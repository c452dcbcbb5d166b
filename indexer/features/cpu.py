"""The tuned CPU path: Pillow, and ONNX Runtime in int8."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from indexer.arrays import Array
from indexer.decode.photo import Facts, decode
from indexer.decode.source import Source
from indexer.errors import LookalikeError
from indexer.features.model_cache import exported
from indexer.features.zoo import Graph


def onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; without it the library reports to its maker.
    import onnxruntime

    return onnxruntime


def square(image: Image.Image, side: int, box: Sequence[float] | Array = (0, 0, 1, 1)) -> Array:
    left, top, right, bottom = map(float, box)
    width, height = image.size
    area = (left * width, top * height, right * width, bottom * height)
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, area))


class OnnxEngine:
    batch = 1

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._sessions: dict[Graph, Any] = {}
        self._loading = threading.Lock()

    def prepare(self, graph: Graph) -> Any:
        with self._loading:
            if graph not in self._sessions:
                self._sessions[graph] = self._open(graph)
        return self._sessions[graph]

    def _open(self, graph: Graph) -> Any:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        path = exported(graph)
        try:
            return runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception:  # The cached file is damaged, or from another release of the runtime.
            path.unlink(missing_ok=True)
            return runtime.InferenceSession(exported(graph), options, ["CPUExecutionProvider"])

    def load(self, sources: Sequence[Source], side: int) -> tuple[Array, list[Facts | LookalikeError]]:
        squares = []
        outcomes: list[Facts | LookalikeError] = []
        for source in sources:
            try:
                image, facts = decode(source, side)
            except LookalikeError as error:
                outcomes.append(error)
            else:
                squares.append(square(image, side))
                outcomes.append(facts)
        return np.array(squares), outcomes

    def put(self, pixels: Array) -> Array:
        return pixels

    fetch = put

    def resize(self, pixels: Array, side: int) -> Array:
        return pixels if pixels.shape[1] == side else np.stack([square(Image.fromarray(one), side) for one in pixels])

    def turn(self, pixels: Array, turns: Array) -> Array:
        return np.stack([np.rot90(image, quarters) for image, quarters in zip(pixels, turns)])

    def crop(self, image: Array, boxes: Array, side: int) -> Array:
        whole = Image.fromarray(image)
        return np.stack([square(whole, side, box) for box in boxes])

    def run(self, graph: Graph, *inputs: Array, outputs: Sequence[int] | None = None) -> list[Array]:
        session = self.prepare(graph)
        first, *others = session.get_inputs()
        rest = {entry.name: value for entry, value in zip(others, inputs[1:])}
        names = outputs and [session.get_outputs()[position].name for position in outputs]
        # One image at a time stays in the processor's cache, and its int8 scales depend on no other image.
        step = 1 if first.shape[0] == 1 else 8
        passes = [
            session.run(names, {first.name: inputs[0][start : start + step], **rest})
            for start in range(0, len(inputs[0]), step)
        ]
        return [np.concatenate(pieces) for pieces in zip(*passes)]
