"""Times whole commands: ours, and rclip's beside them."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

LOOKALIKE = Path(sys.executable).with_name("lookalike")


def seconds(*command: str | Path, cwd: Path | None = None) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, capture_output=True, env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"})
    if done.returncode:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return time.perf_counter() - start


def ours(collection: Path, *arguments: str | Path) -> float:
    return seconds(LOOKALIKE, "--collection", collection, "--device", "cpu", *arguments)


def medians(*timers: Callable[[], float], rounds: int = 7) -> list[float]:
    """Taken in turn, so that a slow spell of the machine falls on all alike."""
    return [statistics.median(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)))]


def timed(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def peak_megabytes(collection: Path, *arguments: str | Path) -> float:
    """Resident memory of the command and its workers together."""
    peak = 0
    with psutil.Popen([LOOKALIKE, "--collection", collection, *arguments], stdout=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [command, *command.children(recursive=True)]))
            time.sleep(0.01)
    if command.returncode:
        raise SystemExit(f"lookalike {arguments[0]} failed")
    return peak / 1e6


def ratio(slower: float, faster: float) -> str:
    return f"{slower / faster:.2f}x ({slower:.3g} s / {faster:.3g} s)"
