"""Kills `index` at seeded moments, and checks what it leaves.

python -m benchmarks.kills --data DATA --work SCRATCH

DATA holds ukbench/.
"""

import random
import shutil
import signal
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.table import main, row
from indexer.store import catalog, features
from indexer.store.store import Store
from retrieval import Collection


def contents(collection: Collection) -> dict[str, object]:
    """What must be the same after any history: files, their unprojected features, and what a search can return."""
    info = collection.info()
    with closing(Store(collection.path)) as store, store.reading() as connection:
        rows = [row for row in catalog.files_under(connection, "/") if row.picture]
        stored = {row.path: features.read_features(connection, row.picture) for row in rows}
    found = {hit.path for hit in collection.search(rows[0].picture, top=10**6)} | {rows[0].path} if rows else set()
    return {"images": info.images, "failed": info.failed, "stored": stored, "found": found}


def start_indexing(collection: Collection, folder: Path) -> "subprocess.Popen[bytes]":
    command = [
        sys.executable,
        "-m",
        "cli",
        "index",
        str(folder),
        "--preset",
        "fast",
        "--collection",
        str(collection.path),
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def kill_after(collection: Collection, folder: Path, seconds: float, how: signal.Signals) -> bool:
    """False if the run ended first. Raises if a worker outlives it, or the collection is not sound."""
    with start_indexing(collection, folder) as run:
        with suppress(subprocess.TimeoutExpired):
            run.wait(seconds)
            return False
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(how)
        was_killed = run.wait(20) != 0
        deadline = time.monotonic() + 5
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                while worker.status() != psutil.STATUS_ZOMBIE:
                    assert time.monotonic() < deadline, "a worker outlived its parent"
                    time.sleep(0.01)
    if collection.info().images:
        assert collection.search(collection.browse()[0], top=1) or collection.info().files == 1
        assert collection.check().ok
    collection.close()
    return was_killed


def kills(arguments: Namespace) -> None:
    folder = arguments.work / "killed-photos"
    folder.mkdir(exist_ok=True)
    for path in sorted((arguments.data / "ukbench").iterdir())[:150]:
        shutil.copyfile(path, folder / path.name)
    collection, chance, killed, finished = Collection(arguments.work / "killed"), random.Random(0), 0, 0
    shutil.rmtree(collection.path, ignore_errors=True)
    start = time.perf_counter()
    start_indexing(collection, folder).communicate()
    duration, expected = time.perf_counter() - start, contents(collection)
    while killed < 200:
        collection.close()
        shutil.rmtree(collection.path)
        while kill_after(
            collection, folder, chance.uniform(0.1, duration), chance.choice([signal.SIGKILL] * 4 + [signal.SIGINT])
        ):
            killed += 1
        assert contents(collection) == expected
        finished += 1
    row("Kills that left a sound collection and no worker", str(killed), "200")
    row("Resumed collections, each equal to a fresh index", str(finished))


def loss(arguments: Namespace) -> None:
    """A kill loses what has been done since the last commit."""
    collection, moments, count = Collection(arguments.work / "watched"), [], 0
    shutil.rmtree(collection.path, ignore_errors=True)
    with collection, start_indexing(collection, arguments.data / "ukbench") as run:
        while run.poll() is None:
            if (now := collection.info().images) > count:
                count = now
                moments.append(time.perf_counter())
            time.sleep(0.02)
    row("Longest time between commits, seconds", max(b - a for a, b in pairwise(moments)), "2")


if __name__ == "__main__":
    main(__doc__, {"kills": kills, "loss": loss}, "data")
