"""The parent's handle on one worker process."""

import queue
import subprocess
import threading
import time
from contextlib import suppress

from indexer.features.jobs import Job
from indexer.workers.launch import EXPECT_A_QUERY, worker_process
from indexer.workers.messages import Reply, Setup, Work, receive, send

_KILLED = -9


class Child:
    def __init__(self, inbox: "Inbox") -> None:
        """Its replies arrive in the inbox, and after them None."""
        # How many jobs it takes at once; 0 until it is ready.
        self.window = 0
        self.busy_with: set[int] = set()
        self.last_active = time.monotonic()
        self._process = worker_process()
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def _listen(self, inbox: "Inbox") -> None:
        with self._process.stdout as pipe:
            while (reply := receive(pipe, Reply)) is not None:
                self.last_active = time.monotonic()
                inbox.put((self, reply))
        inbox.put((self, None))

    def _send(self, message: object) -> None:
        with suppress(OSError):  # The listener reports its death.
            send(self._process.stdin, message)

    def set_up(self, setup: Setup) -> None:
        self.window = 0
        self._send(setup)

    def give(self, jobs: dict[int, Job]) -> None:
        if jobs:
            self.busy_with.update(jobs)
            self.last_active = time.monotonic()
            self._send(Work(jobs))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def was_killed(self) -> bool:
        """After its death: whether that came from outside, as when the system runs out of memory."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(1) == _KILLED
        return False

    def stop(self) -> None:
        """A query's idle worker ends when its pipe closes, and the command is spared the wait."""
        if self.busy_with or EXPECT_A_QUERY not in self._process.args:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # One that waits for a dead drive may not even die.
                self._process.wait(2)
        with suppress(OSError):
            self._process.stdin.close()


Inbox = queue.SimpleQueue[tuple[Child, Reply | None]]
