"""Turns a float32 ONNX model into int8."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from indexer.arrays import Array, unit
from indexer.models.learned import FOLDER
from indexer.runtime.cpu import onnx_runtime

# Full-range weights saturate on processors without VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True}
# Cosines to float32 that a user's model must keep on the sample photos.
_MEAN_AGREEMENT = 0.98
_LEAST_AGREEMENT = 0.95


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


def with_shipped_ranges(model: Any, network: str, target: Path) -> None:
    from onnxruntime import quantization
    from onnxruntime.quantization.calibrate import TensorsData, save_tensors_data

    nodes, tensors = trunk_of(model)
    limits = np.array(json.loads(ranges_file(network).read_text()), dtype=np.float32)
    ranges = {name: (np.array(low), np.array(high)) for name, (low, high) in zip(tensors, limits, strict=True)}
    save_tensors_data(TensorsData(quantization.CalibrationMethod.MinMax, ranges), target.with_suffix(".json"))
    quantization.quantize_static(
        model,
        target,
        calibration_cache_path=target.with_suffix(".json"),
        nodes_to_quantize=[node.name for node in nodes],
        activation_type=quantization.QuantType.QUInt8,
        **_WEIGHTS,
    )


class _Calibration:
    def __init__(self, name: str, squares: Array) -> None:
        self._inputs = ({name: square[None]} for square in squares)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def with_measured_ranges(model: Any, squares: Array, target: Path) -> None:
    from onnxruntime import quantization

    quantization.quantize_static(
        model,
        target,
        _Calibration(model.graph.input[0].name, squares),
        nodes_to_quantize=[node.name for node in trunk_of(model)[0]],
        activation_type=quantization.QuantType.QUInt8,
        **_WEIGHTS,
    )


def dynamically(model: Any, target: Path) -> None:
    """For transformers, whose ranges differ from picture to picture."""
    from onnxruntime import quantization

    del model.graph.value_info[:]
    quantization.quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], **_WEIGHTS)


def _embeddings(path: Path, squares: Array) -> Array:
    session = onnx_runtime().InferenceSession(path, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return unit(np.concatenate([session.run(None, {name: square[None]})[0] for square in squares]))


def _count(nodes: Sequence[Any], operator: str) -> int:
    return sum(node.op_type == operator for node in nodes)


def if_faithful(model: Any, squares: Array, target: Path) -> str:
    """Writes an unknown model in int8 if that agrees with float32, else as it is. Returns which, for the user."""
    exact = target.with_name("float32.onnx")
    onnx.save(model, exact)
    # Ranges are measured on half of the photos, so that the check also sees photos that are new to them.
    try:
        if _count(model.graph.node, "MatMul") > _count(model.graph.node, "Conv"):
            dynamically(model, target)
        else:
            with_measured_ranges(model, squares[::2], target)
        cosines = (_embeddings(exact, squares) * _embeddings(target, squares)).sum(axis=1)
    except Exception:  # The quantiser knows only some operators, and has no error of its own.
        exact.replace(target)
        return "It runs in float32, since it has no int8 form"
    if cosines.mean() >= _MEAN_AGREEMENT and cosines.min() >= _LEAST_AGREEMENT:
        return f"It runs in int8, which agrees with float32 (cosine {cosines.mean():.3f})"
    exact.replace(target)
    return f"It runs in float32, since int8 disagrees with that (cosine {cosines.mean():.3f})"
