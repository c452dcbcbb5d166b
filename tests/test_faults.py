import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import psutil
import pytest

from benchmarks.kills import contents, kill_after, start_indexing
from indexer.store.database import FILE_NAME
from indexer.store.store import Store
from retrieval import Collection
from tests.photos import COMMAND, counts, injecting, names, run, run_json, shots


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """A folder of 150 photos, and what a fresh index of it holds."""
    folder = shots("coffee", tmp_path_factory.mktemp("many"), 150)[0].parent
    with Collection(tmp_path_factory.mktemp("fresh")) as fresh:
        fresh.index(folder, preset="fast")
        return folder, contents(fresh)


def sql(collection, statement):
    collection.close()
    with closing(sqlite3.connect(collection.path / FILE_NAME)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_killed_runs_resume(collection, many):
    folder, expected = many
    moments = [
        (0.2, signal.SIGKILL),
        (0.5, signal.SIGKILL),
        (0.6, signal.SIGINT),
        (0.9, signal.SIGKILL),
        (1.1, signal.SIGKILL),
    ]
    assert sum(kill_after(collection, folder, *moment) for moment in moments) >= 2
    kept = collection.info().images
    assert collection.index(folder, preset="fast").added == 150 - kept
    assert contents(collection) == expected


def test_a_crashing_decoder_costs_one_file(collection, photos, tmp_path):
    crash = "import os, sys\nsys.addaudithook(lambda event, on: event == 'open' and 'coins' in str(on) and os.abort())"
    (report,) = run_json(collection, "index", photos, "--preset", "fast", env=injecting(tmp_path, crash))
    assert (report["added"], [problem["path"] for problem in report["failed"]]) == (11, [str(photos / "coins.jpg")])


def test_a_full_disk_is_one_line_and_loses_nothing(indexed, photos, many):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    indexed.close()
    done = run(indexed, "index", many[0], status=1, preexec_fn=small_files_only)
    assert done.stderr.count(b"\n") == 1
    assert b"free space" in done.stderr
    assert indexed.check().ok
    assert names(indexed.search(photos / "motorcycle_left.jpg", top=1)) == ["motorcycle_right"]
    indexed.index()
    assert indexed.info().images == 162


def test_searching_works_while_indexing(indexed, photos, many):
    searches = 0
    with start_indexing(indexed, many[0]) as writer:
        while writer.poll() is None:
            assert names(indexed.search(photos / "motorcycle_left.jpg", top=1)) == ["motorcycle_right"]
            searches += 1
    assert (writer.returncode, searches > 3) == (0, True)
    assert len(indexed.search(photos / "coffee.jpg", top=999)) == 161


def test_a_second_writer_says_who_it_waits_for(indexed, photos):
    with Store(indexed.path).locked():
        second = start_indexing(indexed, photos)
        assert f"Waiting for process {os.getpid()}".encode() in second.stderr.readline()
    assert b"12 unchanged" in second.communicate()[0]


def test_two_first_runs_share_one_model_cache(photos, tmp_path):
    environment = {**os.environ, "LOOKALIKE_CACHE": str(tmp_path / "cache")}
    commands = ([COMMAND, "index", photos, "--preset", "fast", "--collection", tmp_path / name] for name in "ab")
    runs = [
        subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for line in commands
    ]
    said = b"".join(one.communicate()[0] for one in runs)
    assert (said.count(b"12 added"), said.count(b"Tuning")) == (2, 1)


def test_a_model_that_cannot_be_downloaded_gets_one_line(collection, photos, tmp_path):
    bare = {"LOOKALIKE_CACHE": str(tmp_path / "cache"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = run(collection, "index", photos, status=1, env=os.environ | bare)
    assert done.stderr.splitlines()[-1].startswith(b"Error: cannot download timm/")
    assert collection.info().failed == []


@pytest.mark.parametrize("harm", ["delete", "truncate", "scramble", "scramble unnoticed"])
def test_a_damaged_index_is_rebuilt_without_the_photos(indexed, photos, harm):
    query = indexed.browse()[0]
    before = indexed.search(query)
    indexed.close()
    shutil.rmtree(photos)
    (vectors,) = indexed.path.glob("index/*/vectors.f16")
    status = vectors.stat()
    if harm == "delete":
        shutil.rmtree(indexed.path / "index")
    else:
        vectors.write_bytes(b"\1" * (100 if harm == "truncate" else status.st_size))
    if harm == "scramble unnoticed":
        os.utime(vectors, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert indexed.check().repaired == ["rebuilt the resfeats index"]
    assert indexed.search(query) == before
    assert indexed.check().repaired == []


def test_a_newer_format_is_refused_untouched(indexed, photos):
    sql(indexed, "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in indexed.path.rglob("*") if path.is_file()}
    for arguments in (("index", photos), ("check",), ("info",)):
        assert b"upgrade Lookalike" in run(indexed, *arguments, status=1).stderr
    assert {path: path.read_bytes() for path in indexed.path.rglob("*") if path.is_file()} == before


def test_ray_matches_a_local_run_though_a_worker_is_killed(collection, many):
    folder, expected = many
    line = [COMMAND, "index", folder, "--preset", "fast", "--ray", "local", "--collection", collection.path]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as driver:
        while not collection.info().images and driver.poll() is None:
            time.sleep(0.02)
        family = psutil.Process(driver.pid).children(recursive=True)
        listening = {one.laddr.ip for child in family for one in child.net_connections() if one.status == "LISTEN"}
        assert not any("dashboard.py" in " ".join(child.cmdline()) for child in family)
        next(child for child in family if "MapWorker" in " ".join(child.cmdline())).kill()
        assert collection.info().images < 150
        assert b"150 added" in driver.communicate()[0]
    assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert contents(collection) == expected
    assert counts(collection.index()) == {"unchanged": 150}
