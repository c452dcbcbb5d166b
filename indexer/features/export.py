"""Exports a graph to ONNX in int8, once for each machine: `python -m indexer.features.export NETWORK KIND FILE`."""

import json
import logging
import os
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from indexer.decode.source import read_source
from indexer.errors import LookalikeError, reason_of
from indexer.features import graphs
from indexer.features.cpu import OnnxEngine, onnx_runtime
from indexer.features.learned import FOLDER
from indexer.features.outliers import tame
from indexer.features.text import tokens_of
from indexer.features.zoo import Graph
from indexer.samples import sample_photos

_TRANSFORMER_KINDS = ("tokens", "glance", "image", "text")


def to_onnx(graph: Graph) -> Any:
    samples = [read_source(str(sample_photos()[name])) for name in ("coffee", "rocket")]
    pixels, many = torch.from_numpy(OnnxEngine(1).load(samples, graph.side)[0]), {0: torch.export.Dim("many")}
    inputs: tuple[torch.Tensor, ...] = (pixels[:1],)
    shapes: Any = None
    if graph.kind == "text":
        inputs = (torch.from_numpy(tokens_of("a cup of coffee on a table")),)
    elif graph.kind == "boxes":
        inputs, shapes = (pixels[:1], torch.tensor([[0, 0, 1.0, 1], [0, 0, 0.5, 0.5]])), (None, many)
    elif graph.kind == "layers":
        inputs, shapes = (pixels,), (many,)
    module = graphs.build(graph)
    if graph.kind in _TRANSFORMER_KINDS:
        tame(module, inputs[0])
    program = torch.onnx.export(module.eval(), inputs, dynamic_shapes=shapes, opset_version=20, verbose=False)
    assert program is not None
    return program.model_proto


def trunk_of(model: Any) -> tuple[list[Any], list[str]]:
    """The convolutional nodes, and their tensors in order. Shipped ranges go by that order, since names change."""
    nodes: list[Any] = []
    tensors: list[str] = []
    for node in model.graph.node:
        follows = node.op_type in ("Relu", "Add", "MaxPool") and all(name in tensors for name in node.input)
        if node.op_type == "Conv" or follows:
            tensors += [node.output[0]] if nodes else [node.input[0], node.output[0]]
            nodes.append(node)
    return nodes, tensors


def ranges_file(network: str) -> Path:
    return FOLDER / f"{network}.ranges.json"


def _quantise_convolutions(model: Any, network: str, target: Path) -> None:
    from onnxruntime import quantization as q
    from onnxruntime.quantization.calibrate import TensorsData, save_tensors_data

    nodes, tensors = trunk_of(model)
    limits = np.array(json.loads(ranges_file(network).read_text()), dtype=np.float32)
    ranges = {name: (np.array(low), np.array(high)) for name, (low, high) in zip(tensors, limits, strict=True)}
    save_tensors_data(TensorsData(q.CalibrationMethod.MinMax, ranges), target.with_suffix(".json"))
    q.quantize_static(
        model,
        target,
        calibration_cache_path=target.with_suffix(".json"),
        nodes_to_quantize=[node.name for node in nodes],
        activation_type=q.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # Full-range weights saturate on processors without VNNI.
    )


def _quantise_transformer(model: Any, target: Path) -> None:
    from onnxruntime import quantization as q

    del model.graph.value_info[:]
    q.quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)


def _optimised(path: Path) -> Path:
    """Fusing once here cuts the time to load to a third. This level suits every processor."""
    runtime, target = onnx_runtime(), path.with_name("optimised.onnx")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return target


def export(graph: Graph, target: Path) -> None:
    onnx_runtime()
    model = to_onnx(graph)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix="partial-") as scratch:
        draft = Path(scratch, "model.onnx")
        if graph.kind in _TRANSFORMER_KINDS:
            _quantise_transformer(model, draft)
        elif ranges_file(graph.network).exists():
            _quantise_convolutions(model, graph.network, draft)
        else:
            onnx.save(model, draft)
        draft = _optimised(draft)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)


if __name__ == "__main__":
    from indexer.processes import exit_with_parent

    exit_with_parent()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        export(Graph(sys.argv[1], sys.argv[2]), Path(sys.argv[3]))
    except (LookalikeError, OSError) as error:
        sys.exit(reason_of(error))
