"""The tuned CPU path: Pillow, and ONNX Runtime in int8."""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from indexer.arrays import Array, finite
from indexer.decode.source import Source
from indexer.digests import short_digest
from indexer.models.downloads import model_file
from indexer.models.graph import Graph
from indexer.runtime.model_cache import cached, exporter, is_cached, load_cached, models_folder
from indexer.runtime.squares import Decoded, decode_squares, square

_SMALL_BYTES = 128 << 20
_EXPORTS_AT_ONCE = 3
_SESSION_SETTINGS = {
    "session.force_spinning_stop": "1",
    # Together these halve the time to load.
    "session.use_memory_mapped_ort_model": "1",
    "session.use_ort_model_bytes_for_initializers": "1",
}


def onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; without it the library reports to its maker.
    import onnxruntime

    return onnxruntime


def _file_name(graph: Graph) -> str:
    """The file is laid out for one release of the runtime and one kind of processor. Machines may share a cache."""
    instructions = np.show_config(mode="dicts")["SIMD Extensions"]
    return f"{graph.key}-{onnx_runtime().__version__}-{short_digest(instructions)}.ort"


def exported(graph: Graph) -> Path:
    return cached(_file_name(graph), exporter(graph))


def export_together(graphs: Iterable[Graph]) -> None:
    """Those that are not in the cache. Each takes seconds of one core, and ten times its size in memory."""
    missing = [graph for graph in dict.fromkeys(graphs) if not is_cached(_file_name(graph))]
    if not missing:
        return
    from concurrent.futures import ThreadPoolExecutor

    small = [graph for graph in missing if model_file(graph.weights).stat().st_size < _SMALL_BYTES]
    with ThreadPoolExecutor(_EXPORTS_AT_ONCE) as pool:
        list(pool.map(exported, small))
    for graph in missing:
        exported(graph)


class OnnxEngine:
    batch = 1
    device_errors: tuple[type[Exception], ...] = ()

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._sessions: dict[Graph, Any] = {}
        self._loading = threading.Lock()

    def prepare_all(self, graphs: Sequence[Graph], lazily: bool = False) -> None:
        export_together(graphs)
        for graph in () if lazily else graphs:
            self.prepare(graph)

    def prepare(self, graph: Graph) -> Any:
        with self._loading:
            if graph not in self._sessions:
                self._sessions[graph] = load_cached(_file_name(graph), exporter(graph), self._open)
        return self._sessions[graph]

    def prepare_if_exported(self, graph: Graph) -> None:
        """For a graph that may never be asked for. If it is, `prepare` reports or mends what failed here."""
        name = _file_name(graph)
        with self._loading, suppress(Exception):
            if graph not in self._sessions and is_cached(name):
                self._sessions[graph] = self._open(models_folder() / name)

    def _open(self, path: Path) -> Any:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL  # The export has done that.
        for name, value in _SESSION_SETTINGS.items():
            options.add_session_config_entry(name, value)
        return runtime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def load(self, sources: Sequence[Source], side: int) -> tuple[Array, list[Decoded]]:
        return decode_squares(sources, side)

    def put(self, pixels: Array) -> Array:
        return pixels

    def fetch(self, pixels: Array) -> Array:
        return pixels

    def take(self, pixels: Array, positions: Array) -> Array:
        return pixels[positions]

    def resize(self, pixels: Array, side: int) -> Array:
        if pixels.shape[1] == side:
            return pixels
        return np.stack([square(Image.fromarray(image), side) for image in pixels])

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
        return [finite(np.concatenate(pieces)) for pieces in zip(*passes)]
