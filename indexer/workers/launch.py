"""Starts worker processes. It imports little, so that a command can start one before it loads anything else."""

import subprocess
from typing import Any

from indexer.locations import usable_cores
from indexer.processes import start_module

# A worker's own threads already fill the cores.
_ENVIRONMENT = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

EXPECT_A_QUERY = "--expect-a-query"

_started_ahead: list[Any] = []


def _start(*arguments: str) -> Any:
    return start_module("indexer.workers.process", *arguments, env=_ENVIRONMENT, stdout=subprocess.PIPE)


def start_ahead(is_query: bool) -> None:
    """The worker gets ready while the command imports its libraries. Unused, it ends with the command."""
    if usable_cores() > 1:
        _started_ahead.append(_start(EXPECT_A_QUERY) if is_query else _start())


def worker_process() -> Any:
    return _started_ahead.pop() if _started_ahead else _start()
