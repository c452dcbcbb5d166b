"""Feeds local worker processes a bounded window of files, and finds the file that crashed one."""

import os
import queue
import subprocess
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from datetime import timedelta

from indexer.errors import LookalikeError
from indexer.processes import start_module
from indexer.progress import log
from indexer.workers.messages import Failed, Fatal, Outcome, Ready, Reply, Task, receive, send

_HEARTBEAT_SECONDS = 0.25
_CRASHES_IN_A_ROW = 10
_ENVIRONMENT = {
    # A worker's own threads already fill the cores.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Without these, glibc hands each photo's buffers back to the system and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class _Child:
    def __init__(self, task: Task, files: int, inbox: "queue.SimpleQueue[tuple[_Child, Reply | None]]") -> None:
        self.window = 0
        self.busy_with: set[bytes] = set()
        self._process = start_module(
            "indexer.workers.process", str(log.getEffectiveLevel()), env=_ENVIRONMENT, stdout=subprocess.PIPE
        )
        self._send((task, files))

        def listen() -> None:
            with self._process.stdout as pipe:
                while (reply := receive(pipe, Reply)) is not None:
                    inbox.put((self, reply))
            inbox.put((self, None))

        threading.Thread(target=listen, daemon=True).start()

    def _send(self, message: object) -> None:
        with suppress(OSError):  # The listener reports its death.
            send(self._process.stdin, message)

    def top_up(self, waiting: deque[bytes], window: int) -> None:
        if paths := [waiting.popleft() for _ in range(min(len(waiting), window - len(self.busy_with)))]:
            self.busy_with.update(paths)
            self._send(paths)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()


def describe_locally(task: Task, paths: Sequence[str]) -> Generator[list[Outcome]]:
    """Yields outcomes as they come, and an empty list now and then so that the caller can save its work."""
    inbox: queue.SimpleQueue[tuple[_Child, Reply | None]] = queue.SimpleQueue()
    waiting = deque(map(os.fsencode, paths))
    # In flight when a worker died. They run alone, so that a second death names the file.
    suspects: deque[bytes] = deque()
    accused: set[bytes] = set()
    children = [_Child(task, len(paths), inbox)]
    is_first, crashes = True, 0
    try:
        while waiting or suspects or any(child.busy_with for child in children):
            for child in children:
                if child.window and (suspects or child.busy_with & accused):
                    child.top_up(suspects, 1)
                else:
                    child.top_up(waiting, child.window)
            try:
                child, reply = inbox.get(timeout=_HEARTBEAT_SECONDS)
            except queue.Empty:
                yield []
                continue
            if isinstance(reply, Fatal):
                raise LookalikeError(reply.message)
            if isinstance(reply, Ready):
                child.window = reply.window
                if is_first:
                    is_first = False
                    children += [_Child(task, len(paths), inbox) for _ in range(reply.processes - 1)]
                    _announce(reply, len(paths))
            elif reply is not None:
                crashes = 0
                child.busy_with.difference_update(outcome.path for outcome in reply)
                yield reply
            else:
                crashes += 1
                if not child.window:
                    raise LookalikeError("a worker died while loading the models: is there enough memory?")
                child.stop()
                children[children.index(child)] = _Child(task, len(paths), inbox)
                if len(child.busy_with) == 1 and child.busy_with <= accused:
                    # When everything crashes, the machine is the likelier cause: such files get another try.
                    passing = crashes > _CRASHES_IN_A_ROW
                    yield [Failed(child.busy_with.pop(), "it crashes the decoder, or needs more memory", passing)]
                suspects.extend(child.busy_with)
                accused |= child.busy_with
    finally:
        for child in children:
            child.stop()


def _announce(ready: Ready, files: int) -> None:
    if seconds := ready.seconds_a_picture:
        total = timedelta(seconds=round(seconds * files))
        log.warning(
            "Every region runs through the network: about %.2g s a photo, %s for these %d", seconds, total, files
        )
