"""Lookalike as a guest: in another program's process, in a container, on another system."""

import gc
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from indexer import crawl
from indexer.locations import usable_cores
from retrieval import Collection, LookalikeError
from tests.photos import COMMAND, encoded, injecting, names, photo, run_json

ROOT = Path(__file__).parents[1]


def test_using_the_library_leaves_the_host_as_it_was(samples, tmp_path):
    code = """import logging, os, sys, warnings
import numpy, sqlalchemy
from PIL import Image
def state():
    return Image.MAX_IMAGE_PIXELS, list(warnings.filters), dict(os.environ), list(logging.root.handlers)
before = state()
from retrieval import Collection
with Collection(sys.argv[1]) as collection:
    collection.index(sys.argv[2], preset="fast")
    collection.search(collection.thumbnail(1))
assert state() == before"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "collection", samples], check=True)


def test_a_collection_that_is_dropped_leaves_no_process(indexed):
    before = set(psutil.Process().children())
    forgotten = Collection(indexed.path)
    forgotten.search(photo("coffee"))
    assert len(set(psutil.Process().children()) - before) == 1
    del forgotten
    gc.collect()
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("query", ["indexed", "new", "folder"])
def test_a_search_command_leaves_no_worker(indexed, photos, labelled, query):
    """Its worker starts before anyone knows whether it is needed, and guesses the wrong preset here."""
    image = {"indexed": photos / "coffee.jpg", "new": min(labelled.rglob("*.jpg")), "folder": labelled / "test"}[query]
    mark = {"LOOKALIKE_TEST_RUN": str(photos)}
    hits = run_json(indexed, "search", image, "--top", "1", env=os.environ | mark)
    assert [hit["path"] for hit in hits] == [found[0].path for found in indexed.search_many(image, top=1)]
    marked = [one for one in psutil.process_iter(["environ"]) if mark.items() <= (one.info["environ"] or {}).items()]
    deadline = time.monotonic() + 10
    while any(map(is_running, marked)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_overlapping_requests_restore_the_blas_limit():
    code = """import numpy, threadpoolctl
from indexer.parallel import parallel_map
def threads(_=None):
    return threadpoolctl.threadpool_info()[0]["num_threads"]
usual = threads()
first, second = (parallel_map(threads, range(count)) for count in (30, 60))
seen = {next(first), next(second), *first, *second}
assert (seen, threads()) == ({1}, usual), (seen, threads())"""
    subprocess.run([sys.executable, "-c", code], check=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "2"})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == expected


def test_on_windows_stamps_ignore_the_creation_time(monkeypatch, samples):
    monkeypatch.setattr(sys, "platform", "win32")
    status = (samples / "coins.jpg").stat()
    assert crawl.stamp_of(status) == f"{status.st_size}:{status.st_mtime_ns}:0"


def test_an_image_may_come_in_any_form(balanced):
    cup = photo("coffee")
    (known,) = balanced.search(cup, top=1)
    written = io.BytesIO()
    cup.save(written, "PNG")
    pixels = np.asarray(cup)
    forms = [
        cup.convert("P"),
        cup.convert("RGBA"),
        pixels,
        pixels / 255,
        pixels[:, :, 1],
        written,
        bytearray(encoded(cup)),
    ]
    assert [names(balanced.search(form, top=1)) for form in forms] == [["coffee"]] * len(forms)
    assert balanced.search(np.int64(known.id)) == balanced.search(known.id) == balanced.search(like=known.path)
    for wrong, message in ((pixels.transpose(2, 0, 1), "rows, columns"), (1.5, "not float")):
        with pytest.raises(LookalikeError, match=message):
            balanced.search(wrong)


def test_only_the_store_runs_sql_and_only_the_api_reaches_it():
    """The import check cannot see a connection that was handed over."""
    for package in ("indexer", "retrieval", "eval"):
        for path in (ROOT / package).rglob("*.py"):
            source = path.read_text()
            if path.parent != ROOT / "indexer/store":
                assert not re.search(r"\.(execute|exec_driver_sql|scalars?)\(", source), path
            assert not re.search(r"collection\._(store|describer)", source), path


def internet_calls(log, *command):
    """What the command and its children, native code included, ask of any internet address."""
    if not shutil.which("strace") and not os.environ.get("CI"):
        pytest.skip("strace is not installed")
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    subprocess.run(["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", log, *command], check=True, capture_output=True)
    return [line for line in log.read_text().splitlines() if "AF_INET" in line]


def test_a_native_librarys_connection_would_be_noticed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""import ctypes, struct
address = struct.pack("=H", 2) + struct.pack("!H4B8x", {server.getsockname()[1]}, 127, 0, 0, 1)
libc = ctypes.CDLL(None)
assert libc.connect(libc.socket(2, 1, 0), address, len(address)) == 0"""
        assert len(internet_calls(tmp_path / "log", sys.executable, "-c", code)) == 1


def test_with_models_cached_no_command_connects_or_imports_torch(balanced, labelled, samples, tmp_path, monkeypatch):
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    refuse_torch = "import sys\nsys.addaudithook(lambda event, on: (event, *on[:1]) == ('import', 'torch') and 1 / 0)"
    monkeypatch.setenv("PYTHONPATH", injecting(tmp_path, refuse_torch)["PYTHONPATH"])
    cat = samples / "chelsea.jpg"
    commands = [
        ("index", labelled / "test", "--with", "text"),
        ("search", cat, "--text", "cat", "--concept", "cat"),
        ("train", "x", "--labels", labelled / "test"),
        ("classify", "x", cat),
        ("explain", cat),
        ("duplicates",),
        ("check",),
    ]
    for arguments in commands:
        assert internet_calls(tmp_path / "log", COMMAND, "--collection", tmp_path / "collection", *arguments) == []
