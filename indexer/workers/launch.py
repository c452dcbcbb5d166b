"""Starts worker processes. It imports little, so that a command can start one before it loads anything else."""

import subprocess
from typing import Any

from indexer.locations import usable_cores
from indexer.processes import start_module

_ENVIRONMENT = {
    # A worker's own threads already fill the cores.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Without these, glibc hands each photo's buffers back to the system and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}

_started_ahead: list[Any] = []


def _start() -> Any:
    return start_module("indexer.workers.process", env=_ENVIRONMENT, stdout=subprocess.PIPE)


def start_ahead() -> None:
    """The worker imports its libraries while the command imports its own. Unused, it ends with the command."""
    if usable_cores() > 1:
        _started_ahead.append(_start())


def worker_process() -> Any:
    return _started_ahead.pop() if _started_ahead else _start()
