"""Feeds local worker processes a bounded window of files, and finds the file that crashed or stalled one."""

import os
import queue
import time
import weakref
from collections import deque
from collections.abc import Generator, Sequence
from datetime import timedelta

from indexer import stalls
from indexer.errors import LookalikeError
from indexer.features.jobs import Failed, Job, Outcome, Task
from indexer.progress import log
from indexer.workers.child import Child, Inbox
from indexer.workers.messages import Fatal, Notice, Ready, Reply, Setup

_HEARTBEAT_SECONDS = 0.25
_CRASHES_IN_A_ROW = 10
# Times the expected time of a picture, where that is long, before it counts as stalled.
_PATIENCE = 100


class WorkerPool:
    """Its workers keep their models from one run to the next, until it is closed. One run at a time."""

    def __init__(self) -> None:
        self._inbox: Inbox = queue.SimpleQueue()
        self._children: list[Child] = []
        weakref.finalize(self, _stop_all, self._children)

    def describe(self, task: Task, jobs: Sequence[Job]) -> Generator[list[Outcome], None, None]:
        """Yields outcomes as they come, and an empty list now and then so that the caller can save its work."""
        if not all(child.is_alive for child in self._children):
            self.close()
        try:
            yield from _Run(self._inbox, self._children, task, jobs).outcomes()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        _stop_all(self._children)


def _stop_all(children: list[Child]) -> None:
    while children:
        children.pop().stop()


class _Run:
    def __init__(self, inbox: Inbox, children: list[Child], task: Task, jobs: Sequence[Job]) -> None:
        self._inbox = inbox
        self._children = children
        self._setup = Setup(task, len(jobs))
        self._jobs = jobs
        self._waiting = deque(range(len(jobs)))
        # In flight when a worker died. They run alone, so that a second death names the file.
        self._suspects: deque[int] = deque()
        self._accused: set[int] = set()
        self._crashes = 0
        self._has_started = False
        self._extra_seconds = 0.0
        self._watch = stalls.Watch()

    def outcomes(self) -> Generator[list[Outcome], None, None]:
        for child in self._children:
            child.set_up(self._setup)
        if not self._children:
            self._add_child()
        while self._waiting or self._suspects or any(child.busy_with for child in self._children):
            outcomes = self._next_outcomes()
            # First, so that the workers are busy while the caller is.
            for child in self._children:
                self._top_up(child)
            yield outcomes

    def _next_outcomes(self) -> list[Outcome]:
        try:
            child, reply = self._inbox.get(timeout=_HEARTBEAT_SECONDS)
        except queue.Empty:
            return [failure for child in list(self._children) for failure in self._if_stalled(child)]
        return self._handle(child, reply) if child in self._children else []

    def _add_child(self) -> None:
        self._children.append(Child(self._inbox))
        self._children[-1].set_up(self._setup)

    def _top_up(self, child: Child) -> None:
        if child.window and (self._suspects or child.busy_with & self._accused):
            source, window = self._suspects, 1
        else:
            source, window = self._waiting, child.window
        count = min(len(source), window - len(child.busy_with))
        numbers = [source.popleft() for _ in range(count)]
        child.give({number: self._jobs[number] for number in numbers})

    def _handle(self, child: Child, reply: Reply | None) -> list[Outcome]:
        if reply is None:
            return self._after_crash(child)
        if isinstance(reply, Fatal):
            raise LookalikeError(reply.message)
        if isinstance(reply, Notice):
            log.log(reply.level, "%s", reply.message)
            return []
        if isinstance(reply, Ready):
            child.window = reply.window
            if not self._has_started:
                self._start(reply)
            return []
        self._crashes = 0
        child.busy_with.difference_update(outcome.number for outcome in reply)
        return reply

    def _start(self, ready: Ready) -> None:
        self._has_started = True
        while len(self._children) < ready.processes:
            self._add_child()
        seconds = ready.seconds_a_picture
        if seconds:
            self._extra_seconds = _PATIENCE * seconds
        if seconds and len(self._jobs) > 1:
            total = timedelta(seconds=round(seconds * len(self._jobs)))
            message = "Every region runs through the network: about %.2g s a photo, %s for these %d"
            log.warning(message, seconds, total, len(self._jobs))

    def _after_crash(self, child: Child) -> list[Outcome]:
        if not child.window:
            raise LookalikeError("a worker died while loading the models: is there enough memory?")
        self._crashes += 1
        is_guilty = len(child.busy_with) == 1 and child.busy_with <= self._accused
        if child.was_killed():
            return self._replace(child, is_guilty, "it needs more memory than is free", transient=True)
        # When everything crashes, the machine is the likelier cause: such files get another try.
        return self._replace(child, is_guilty, "it crashes the decoder", transient=self._crashes > _CRASHES_IN_A_ROW)

    def _if_stalled(self, child: Child) -> list[Outcome]:
        if not child.busy_with:
            return []
        oldest = self._jobs[min(child.busy_with)]
        silence = time.monotonic() - child.last_active - self._extra_seconds
        if not self._watch.has_stalled(os.fsdecode(oldest.path), silence, oldest.size):
            return []
        return self._replace(child, len(child.busy_with) == 1, stalls.REASON, transient=True)

    def _replace(self, child: Child, is_guilty: bool, reason: str, transient: bool) -> list[Outcome]:
        """Fails the child's one job if that is to blame. Otherwise each of its jobs gets a try alone."""
        child.stop()
        self._children.remove(child)
        self._add_child()
        if is_guilty:
            return [Failed(child.busy_with.pop(), reason, transient)]
        self._suspects.extend(sorted(child.busy_with))
        self._accused |= child.busy_with
        return []
