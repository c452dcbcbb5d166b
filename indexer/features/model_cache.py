"""Files made once from the downloaded weights."""

import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.features.learned import learned
from indexer.features.zoo import Graph, model_file
from indexer.locations import cache_folder
from indexer.processes import start_module
from indexer.progress import log

# Raised whenever a graph, its quantisation or a shipped array changes.
_VERSION = 1


def models_folder() -> Path:
    return cache_folder() / f"models-{_VERSION}"


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """`make` must leave the file whole or absent. Only one process makes anything at a time."""
    path = models_folder() / name
    if not path.exists():
        from filelock import FileLock

        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "lock"):
            for leftover in path.parent.glob("partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            if not path.exists():
                make(path)
    return path


def exported(graph: Graph) -> Path:
    def export(target: Path) -> None:
        model_file(graph.network)
        log.info("Tuning %s (%s) for the processor, once", *graph)
        # In a process of its own, torch leaves no memory behind and never meets FAISS's OpenMP runtime.
        with start_module(
            "indexer.features.export", *graph, str(target), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as child:
            try:
                complaint = child.stderr.read().decode(errors="replace").strip()
                failed = child.wait()
            finally:
                child.kill()
        if failed:
            raise LookalikeError(f"cannot prepare {graph.network}: {complaint.rpartition(chr(10))[2] or 'killed'}")

    return cached(f"{graph.network}-{graph.kind}.onnx", export)


@cache
def resnet_head() -> tuple[Array, Array, Array]:
    """ResNet-50's classifier: weights on Res5c [2048, 1000], the same on the stored cell axes, and the bias."""

    def extract(target: Path) -> None:
        from safetensors import safe_open

        with safe_open(model_file("resnet50"), "numpy") as file:
            weights, bias = file.get_tensor("fc.weight").T, file.get_tensor("fc.bias")
        np.save(
            draft := target.with_suffix(".draft.npy"), np.vstack([weights, learned("res5c.axes").T @ weights, bias])
        )
        draft.replace(target)

    head = np.load(cached("resnet50-head.npy", extract), mmap_mode="r").view(np.ndarray)
    return head[:2048], head[2048:-1], head[-1]
