"""Measures the activation ranges for int8.

python -m training.calibrate DATA WALLPAPERS NETWORK...

The folders are those of `training.learn`. Caltech-101 is left out, since all of it is scored on these networks' maps.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx

from indexer.models.graph import Graph
from indexer.runtime.cpu import onnx_runtime
from indexer.runtime.export import to_onnx
from indexer.runtime.quantise import ranges_file, trunk_of
from training import photos


def calibrate(network: str, data: Path, wallpapers: Path) -> None:
    model = to_onnx(Graph(network, "layers"))
    _, tensors = trunk_of(model)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    session = onnx_runtime().InferenceSession(model.SerializeToString())
    extremes = [
        [(values.min(), values.max()) for values in session.run(tensors, {"pixels": image[None]})]
        for image in photos.squares(photos.scenes(wallpapers, 1) + photos.flowers(data, 25), 224)
    ]
    lows, highs = np.array(extremes).transpose(2, 0, 1)
    # Clipping the rarest peaks leaves finer steps for all the rest.
    ranges = np.stack([np.quantile(lows, 0.1, axis=0), np.quantile(highs, 0.9, axis=0)], axis=1)
    ranges_file(network).write_text(json.dumps(ranges.astype(float).round(4).tolist()) + "\n")


if __name__ == "__main__":
    for name in sys.argv[3:]:
        calibrate(name, Path(sys.argv[1]), Path(sys.argv[2]))
