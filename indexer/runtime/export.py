"""Exports a graph to ONNX, once for each machine: `python -m indexer.runtime.export GRAPH_AS_JSON FILE`."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec
import onnx
import torch

from indexer.decode.source import read_source
from indexer.errors import LookalikeError, reason_of
from indexer.models import graphs
from indexer.models.graph import Graph
from indexer.processes import run_as_helper
from indexer.runtime import quantise
from indexer.runtime.cpu import onnx_runtime
from indexer.runtime.fusing import ATTENTION_OPSET, fuse_blocks
from indexer.runtime.outliers import fold_norms, scale_outlying_tokens
from indexer.runtime.squares import decode_squares
from indexer.runtime.tokenizer import tokens_of
from indexer.samples import sample_photos

_TRANSFORMER_KINDS = ("tokens", "second-opinion", "image", "text")
_OPSET = 20
# This one takes ten times as long as the two steps that it joins.
_SLOWER_FUSIONS = ["SkipLayerNormFusion"]


def _example_inputs(graph: Graph) -> tuple[tuple[torch.Tensor, ...], Any]:
    """With their dimensions that may vary."""
    if graph.kind == "text":
        return (torch.from_numpy(tokens_of("a cup of coffee on a table")),), None
    samples = [read_source(str(sample_photos()[name])) for name in ("coffee", "rocket")]
    pixels = torch.from_numpy(decode_squares(samples, graph.side)[0])
    many = {0: torch.export.Dim("many")}
    if graph.kind == "boxes":
        boxes = torch.tensor([[0, 0, 1.0, 1], [0, 0, 0.5, 0.5]])
        return (pixels[:1], boxes), (None, many)
    if graph.kind == "layers":
        return (pixels,), (many,)
    return (pixels[:1],), None


def to_onnx(graph: Graph) -> Any:
    inputs, shapes = _example_inputs(graph)
    module = graphs.build(graph)
    is_transformer = graph.kind in _TRANSFORMER_KINDS
    if is_transformer or graph.custom:
        fold_norms(module)
        if is_transformer:
            fuse_blocks(module)
        scale_outlying_tokens(module, inputs[0])
    opset = ATTENTION_OPSET if is_transformer else _OPSET
    try:
        program = torch.onnx.export(module.eval(), inputs, dynamic_shapes=shapes, opset_version=opset, verbose=False)
    except torch.onnx.OnnxExporterError as error:
        raise LookalikeError(f"ONNX cannot express it ({reason_of(error.__cause__ or error)[:120]})") from error
    assert program is not None
    return program.model_proto


def _optimise(draft: Path, target: Path) -> None:
    """Once here, and not at every start. The target's suffix chooses the runtime's own format, which can be mapped."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.log_severity_level = 3  # It warns that the result suits only this processor, which the file's name says.
    options.optimized_model_filepath = str(target)
    runtime.InferenceSession(draft, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS)


def export(graph: Graph, target: Path) -> None:
    """`target` lies in a scratch folder."""
    onnx_runtime()
    model = to_onnx(graph)
    draft = target.with_name("draft.onnx")
    if graph.custom:
        from indexer.models.embedding import sample_squares

        print(quantise.if_faithful(model, sample_squares(graph.side).numpy(), draft))
    elif graph.kind in _TRANSFORMER_KINDS:
        quantise.dynamically(model, draft)
    elif quantise.ranges_file(graph.network).exists():
        quantise.with_shipped_ranges(model, graph.network, draft)
    else:
        onnx.save(model, draft)
    _optimise(draft, target)
    with target.open("rb+") as file:
        os.fsync(file.fileno())


def main() -> None:
    export(msgspec.json.decode(sys.argv[1], type=Graph), Path(sys.argv[2]))


if __name__ == "__main__":
    run_as_helper(main)
