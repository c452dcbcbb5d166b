"""A worker process. Its threads each decode and infer, sharing one copy of the models."""

import os
import queue
import sys
import threading
import time
from contextlib import suppress
from typing import IO

import numpy as np

from indexer.errors import reason_of
from indexer.features.engine import Engine, open_engine
from indexer.features.zoo import Graph
from indexer.locations import usable_cores
from indexer.presets import Recipe
from indexer.workers.describe import Describer
from indexer.workers.messages import Fatal, Ready, Task, receive, send

# Beyond these, threads queue for the interpreter's lock and another process does better.
_CPU_THREADS = 8
_GPU_THREADS = 4
_FILES_WORTH_A_GPU = 300
_FILES_WORTH_ANOTHER_GPU_PROCESS = 10_000


def _seconds_for_crops(engine: Engine, recipe: Recipe) -> float:
    graph = Graph(recipe.network, "layers")
    crops = np.zeros((max(engine.batch, 4), graph.side, graph.side, 3), np.uint8)
    engine.run(graph, crops, outputs=[3])
    start = time.perf_counter()
    engine.run(graph, crops, outputs=[3])
    return (time.perf_counter() - start) / len(crops) * recipe.region_count


class Worker:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._sending = threading.Lock()
        self.paths: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def _reply(self, message: object) -> None:
        with self._sending, suppress(BrokenPipeError):
            send(self._replies, message)

    def start(self, task: Task, files: int) -> None:
        cores, is_literal = usable_cores(), task.recipe.codes == "literal"
        too_small = task.device == "auto" and files < _FILES_WORTH_A_GPU and not is_literal
        try:
            engine = open_engine("cpu" if too_small else task.device, threads=max(1, cores // files))
            describer = Describer(task, engine)
            seconds = _seconds_for_crops(engine, task.recipe) if is_literal and task.describe else None
        except Exception as error:
            self._reply(Fatal(reason_of(error)))
            return
        if engine.batch > 1:
            processes = max(1, min(cores // _GPU_THREADS, 4, files // _FILES_WORTH_ANOTHER_GPU_PROCESS))
            threads = min(cores, 8) if is_literal else max(2, min(cores // processes, 8))
        else:
            processes = -(-min(cores, files) // _CPU_THREADS)
            threads = -(-min(cores, files) // processes)
            seconds = seconds and seconds / (threads * processes)
        batch = 1 if is_literal else engine.batch
        self._reply(Ready(2 * threads * batch, processes, seconds))
        for _ in range(threads):
            threading.Thread(target=self._work, args=(describer, batch), daemon=True).start()

    def _work(self, describer: Describer, batch: int) -> None:
        try:
            while True:
                paths = [self.paths.get()]
                with suppress(queue.Empty):
                    while len(paths) < batch:
                        paths.append(self.paths.get_nowait())
                self._reply(describer(paths))
        except Exception as error:
            self._reply(Fatal(reason_of(error)))


def main() -> None:
    worker = Worker(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # Whatever a library prints must not get among the replies.
    if opening := receive(sys.stdin.buffer, tuple[Task, int]):
        threading.Thread(target=worker.start, args=opening, daemon=True).start()
        # The pipe closes when the parent ends, however it ends.
        while paths := receive(sys.stdin.buffer, list[bytes]):
            for path in paths:
                worker.paths.put(path)
    os._exit(0)


if __name__ == "__main__":
    import logging

    logging.basicConfig(format="%(message)s")
    logging.getLogger("lookalike").setLevel(int(sys.argv[1]))
    main()
