"""Files made once from the downloaded weights. Each has a receipt, by which damage is told from other failures."""

import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from indexer.arrays import Array
from indexer.digests import file_digest, short_digest
from indexer.errors import LookalikeError, reason_of
from indexer.locations import cache_folder
from indexer.models.downloads import model_file
from indexer.models.graph import Graph
from indexer.models.learned import learned, learned_digest
from indexer.progress import log

T = TypeVar("T")
# Writes the file at the given path.
Maker = Callable[[Path], object]


class _Receipt(msgspec.Struct):
    size: int
    digest: str


def models_folder() -> Path:
    return cache_folder() / "models"


def _receipt_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.receipt")


def _is_intact(path: Path, by_digest: bool) -> bool:
    try:
        receipt = msgspec.json.decode(_receipt_file(path).read_bytes(), type=_Receipt)
        return path.stat().st_size == receipt.size and (not by_digest or file_digest(path) == receipt.digest)
    except (FileNotFoundError, msgspec.MsgspecError):
        return False


def is_cached(name: str) -> bool:
    return _is_intact(models_folder() / name, by_digest=False)


def cached(name: str, make: Maker, by_digest: bool = False) -> Path:
    """Makes the file if it is missing or damaged. Only one process makes it."""
    path = models_folder() / name
    if _is_intact(path, by_digest):
        return path
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{name}.lock")):
        if _is_intact(path, by_digest):
            return path
        scratch = path.with_name(f"{name}.partial")
        scratch.mkdir(exist_ok=True)  # A run that was killed may have left it.
        try:
            draft = scratch / name
            make(draft)
            receipt = _Receipt(draft.stat().st_size, file_digest(draft))
            draft.replace(path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        _receipt_file(path).write_bytes(msgspec.json.encode(receipt))
    return path


def load_cached(name: str, make: Maker, load: Callable[[Path], T]) -> T:
    path = cached(name, make)
    try:
        return load(path)
    except Exception as error:  # Libraries report damage and lack of memory alike, so the digest decides.
        if _is_intact(path, by_digest=True):
            raise LookalikeError(f"cannot load {path} ({reason_of(error)[:120]}): is there enough memory?") from error
    return load(cached(name, make, by_digest=True))


def exporter(graph: Graph) -> Maker:
    def export(target: Path) -> None:
        from indexer.processes import run_helper

        model_file(graph.weights)  # Downloads here, where the user sees it.
        log.info("Tuning %s (%s) for the processor, once", graph.network, graph.kind)
        try:
            notes = run_helper("indexer.runtime.export", msgspec.json.encode(graph).decode(), str(target))
        except LookalikeError as error:
            raise LookalikeError(f"cannot prepare {graph.network}: {error}") from error
        if graph.custom:
            log.info("%s", notes.decode().strip().rpartition("\n")[2])

    return export


@cache
def resnet_head() -> tuple[Array, Array, Array]:
    """ResNet-50's classifier: weights on Res5c [2048, 1000], the same on the stored cell axes, and the bias."""

    def extract(target: Path) -> None:
        from safetensors import safe_open

        with safe_open(model_file("resnet50"), "numpy") as file:
            weights = file.get_tensor("fc.weight").T
            bias = file.get_tensor("fc.bias")
        np.save(target, np.vstack([weights, learned("res5c.axes").T @ weights, bias]))

    name = f"resnet50-head-{short_digest(learned_digest('res5c.axes'))}.npy"
    head = load_cached(name, extract, lambda path: np.load(path, mmap_mode="r").view(np.ndarray))
    return head[:2048], head[2048:-1], head[-1]
