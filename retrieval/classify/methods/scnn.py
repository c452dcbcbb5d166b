"""ResFeats with the shallow CNN. The network runs in a helper process, since torch and FAISS must not share one."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from safetensors.numpy import load_file, save_file

from indexer.arrays import Array
from indexer.processes import run_helper
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.methods.map_store import map_blocks, maps_file, over_views, scratch_folder, views_in
from retrieval.classify.methods.scnn_task import DECISIONS_FILE, SIGNS_FILE, WEIGHTS_FILE, Task
from retrieval.classify.options import TrainingOptions

# Enough maps to be worth starting a helper for.
_BLOCK_BYTES = 200 << 20


def _run_network(examples: Examples, options: TrainingOptions, maps: Path, folder: Path, train: bool) -> Array:
    task = Task(train, bool(options.multi_label), options.epochs, options.seed, examples.device)
    run_helper("retrieval.classify.methods.scnn_network", msgspec.json.encode(task).decode(), str(maps), str(folder))
    return over_views(np.load(folder / DECISIONS_FILE), options)


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    with maps_file(examples, options) as maps, scratch_folder() as folder:
        np.save(folder / SIGNS_FILE, signs.repeat(views_in(options), axis=0))
        decisions = _run_network(examples, options, maps, folder, train=True)
        return load_file(folder / WEIGHTS_FILE), decisions


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    with scratch_folder() as folder:
        save_file(weights, folder / WEIGHTS_FILE)
        maps = folder / "maps.npy"
        for block in map_blocks(examples, options, _BLOCK_BYTES):
            np.save(maps, block)
            yield Decisions(_run_network(examples, options, maps, folder, train=False))
