"""A worker process. Its threads each decode and infer, sharing one copy of the models."""

import gc
import logging
import math
import os
import queue
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

from indexer.allocator import keep_freed_memory
from indexer.errors import reason_of
from indexer.features.extractor import Extractor
from indexer.features.jobs import Job
from indexer.features.regions import RegionCodes
from indexer.features.registry import features_of
from indexer.locations import usable_cores
from indexer.models.graph import Graph
from indexer.presets import DEFAULT_PRESET, PRESETS
from indexer.progress import log
from indexer.runtime.cpu import OnnxEngine, onnx_runtime
from indexer.runtime.engine import Engine, open_engine
from indexer.workers.launch import EXPECT_A_QUERY
from indexer.workers.messages import Fatal, Notice, Ready, Request, Setup, receive, send

# Beyond these, threads queue for the interpreter's lock and another process does better.
_CPU_THREADS = 8
_GPU_THREADS = 4
_FILES_WORTH_A_GPU = 300
_FILES_WORTH_ANOTHER_GPU_PROCESS = 10_000


class _Plan(NamedTuple):
    processes: int
    threads: int
    batch: int


def _plan(engine: Engine, files: int, is_literal: bool) -> _Plan:
    cores = usable_cores()
    if engine.batch == 1:
        busy_cores = min(cores, files)
        processes = math.ceil(busy_cores / _CPU_THREADS)
        return _Plan(processes, math.ceil(busy_cores / processes), 1)
    processes = max(1, min(cores // _GPU_THREADS, 4, files // _FILES_WORTH_ANOTHER_GPU_PROCESS))
    if is_literal:  # One picture's crops fill a batch.
        return _Plan(processes, min(cores, 8), 1)
    return _Plan(processes, max(2, min(cores // processes, 8)), engine.batch)


def _threads_a_pass(files: int) -> int:
    """Cores that have no file of their own help with the others' networks."""
    return max(1, min(usable_cores() // files, 4))


def _seconds_for_crops(engine: Engine, literal: RegionCodes) -> float:
    graph = Graph(literal.network, "layers")
    crops = np.zeros((max(engine.batch, 4), graph.side, graph.side, 3), np.uint8)
    engine.run(graph, crops, outputs=[3])
    start = time.perf_counter()
    engine.run(graph, crops, outputs=[3])
    return (time.perf_counter() - start) / len(crops) * literal.region_count


class Worker(logging.Handler):
    """Serves one run after another, and passes its log on to the parent."""

    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__()
        self.jobs: queue.SimpleQueue[tuple[int, Job]] = queue.SimpleQueue()
        self._replies = replies
        self._sending = threading.Lock()
        self._engine: Engine | None = None
        self._threads = 0
        self._loaded_ahead: OnnxEngine | None = None

    def _reply(self, message: object) -> None:
        with self._sending, suppress(BrokenPipeError):
            send(self._replies, message)

    def emit(self, record: logging.LogRecord) -> None:
        self._reply(Notice(record.levelno, record.getMessage()))

    def expect_a_query(self) -> None:
        """Loads the default preset's networks, as a guess, until the parent has opened the collection and knows."""
        engine = self._loaded_ahead = OnnxEngine(_threads_a_pass(files=1))
        graphs = [graph for feature in features_of(PRESETS[DEFAULT_PRESET]) for graph in feature.graphs]

        def load() -> None:
            # Few photos need a second opinion.
            for graph in sorted(graphs, key=lambda graph: graph.kind == "second-opinion"):
                if self._loaded_ahead:
                    engine.prepare_if_exported(graph)

        threading.Thread(target=load, daemon=True).start()

    def _first_engine(self, setup: Setup, device: str) -> Engine:
        loaded_ahead, self._loaded_ahead = self._loaded_ahead, None
        if loaded_ahead and device == "cpu" and setup.files == 1:
            return loaded_ahead
        return open_engine(device, _threads_a_pass(setup.files))

    def start(self, setup: Setup) -> None:
        try:
            self._reply(self._ready_for(setup))
        except Exception as error:
            self._reply(Fatal(reason_of(error)))

    def _ready_for(self, setup: Setup) -> Ready:
        features = setup.task.features()
        literal = next((one for one in features if isinstance(one, RegionCodes) and one.codes == "literal"), None)
        if self._engine is None:
            has_networks = any(feature.graphs for feature in features)
            is_large = literal or setup.files >= _FILES_WORTH_A_GPU
            device = setup.task.device if setup.task.device == "cuda" or (has_networks and is_large) else "cpu"
            self._engine = self._first_engine(setup, device)
        self._extractor = Extractor(setup.task, self._engine, lazily=setup.files == 1)
        self._engine = self._extractor.engine
        plan = _plan(self._engine, setup.files, is_literal=literal is not None)
        self._batch = plan.batch
        while self._threads < plan.threads:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        seconds = _seconds_for_crops(self._engine, literal) if literal else None
        if seconds and self._engine.batch == 1:
            seconds /= plan.threads * plan.processes
        return Ready(2 * plan.threads * plan.batch, plan.processes, seconds)

    def _work(self) -> None:
        try:
            while True:
                jobs = [self.jobs.get()]
                with suppress(queue.Empty):
                    while len(jobs) < min(self._batch, self._extractor.engine.batch):
                        jobs.append(self.jobs.get_nowait())
                self._reply(self._extractor(dict(jobs)))
        except Exception as error:
            self._reply(Fatal(reason_of(error)))


def main() -> None:
    keep_freed_memory()
    worker = Worker(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # Whatever a library prints must not get among the replies.
    warnings.filterwarnings("ignore", module="PIL")
    log.addHandler(worker)
    log.setLevel(logging.INFO)
    onnx_runtime()  # Imported while the parent is still getting ready.
    gc.freeze()
    if EXPECT_A_QUERY in sys.argv:
        worker.expect_a_query()
    # The pipe closes when the parent ends, however it ends.
    while request := receive(sys.stdin.buffer, Request):
        if isinstance(request, Setup):
            threading.Thread(target=worker.start, args=(request,), daemon=True).start()
        else:
            for numbered in request.jobs.items():
                worker.jobs.put(numbered)
    os.closerange(1, 3)  # Whoever reads the command's errors need not wait until the networks are freed.
    os._exit(0)


if __name__ == "__main__":
    main()
