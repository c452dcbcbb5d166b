import base64
import io
import os
import pty
import re
import subprocess
import sys

import pytest
from PIL import Image

import cli
from tests.photos import COMMAND, encoded, photo, run, run_json, shots


def on_a_terminal(collection, *arguments, **environment):
    screen, keyboard = pty.openpty()
    line, shown = [COMMAND, "--collection", collection.path, *arguments], b""
    inherited = {name: os.environ[name] for name in ("HOME", "PYTHONPATH", "LOOKALIKE_CACHE") if name in os.environ}
    with subprocess.Popen(line, stdout=keyboard, stderr=keyboard, env=inherited | environment):
        os.close(keyboard)
        try:
            while piece := os.read(screen, 65536):
                shown += piece
        except OSError:
            pass
    os.close(screen)
    return shown.decode()


def test_json_has_the_promised_fields(collection, photos, labelled):
    (report,) = run_json(collection, "index", photos, "--preset", "fast")
    assert report.items() >= {"added": 12, "updated": 0, "moved": 0, "removed": 0, "unchanged": 0, "failed": []}.items()
    hits = run_json(collection, "search", "coffee.jpg", "-", "--top", "2", cwd=photos, input=encoded(photo("rocket")))
    assert [(hit["query"], hit["rank"]) for hit in hits] == [
        (query, rank) for query in (str(photos / "coffee.jpg"), "-") for rank in (1, 2)
    ]
    assert (hits[2]["path"], "box" in hits[2]) == (str(photos / "rocket.jpg"), False)
    inside = run_json(collection, "search", photos / "coffee.jpg", "--in", labelled / "train/cat", "--box", "0,0,99,99")
    assert [(len(hit["box"]), "/cat/" in hit["path"]) for hit in inside] == [(4, True)] * 6
    assert run_json(collection, "explain", photos / "coffee.jpg")[0].keys() == {"name", "score", "box"}
    assert run_json(collection, "train", "x", "--labels", labelled / "train", "--method", "carr")[0]["accuracy"] == 100
    (cat,) = run_json(collection, "classify", "x", photos / "chelsea.jpg")
    assert (cat["label"], len(cat["box"])) == ("cat", 4)
    assert run_json(collection, "info")[0]["images"] == 30


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["search", "none.jpg"], "give the path of an image"),
        (["search", __file__], "not an image"),
        (["index", "nowhere"], "no file or folder"),
        (["index", "--preset", "best"], "lookalike convert best"),
        (["classify", "none"], "lookalike train none"),
        (["eval", "holidays", "nowhere"], "no folder"),
        (["export", "/dev/null/x"], "Not a directory"),
    ],
)
def test_errors_are_one_line_that_says_what_to_do(balanced, arguments, words):
    done = run(balanced, *arguments, status=1)
    assert (done.stdout, done.stderr.count(b"\n"), words in done.stderr.decode()) == (b"", 1, True)


def test_an_empty_collection_and_wrong_usage(collection, samples):
    assert b"lookalike index" in run(collection, "search", samples / "coins.jpg", status=1).stderr
    assert run_json(collection, "info")[0]["images"] == 0
    for arguments in (
        ["search"],
        ["search", "a", "--box", "1,2"],
        ["search", "a", "--top", "0"],
        ["index", "--preset", "x"],
    ):
        run(collection, *arguments, status=2)
    assert not collection.path.exists()


def test_a_closed_pipe_is_quiet(balanced):
    reader, writer = os.pipe()
    os.close(reader)
    line = [COMMAND, "search", "--concept", "cat", "--collection", balanced.path]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_terminals_get_links_and_pictures(balanced, samples):
    search = ("search", samples / "motorcycle_left.jpg", "--top", "1")
    plain = on_a_terminal(balanced, *search, TERM="xterm")
    assert f"\x1b]8;;{(samples / 'motorcycle_right.jpg').as_uri()}\x1b\\" in plain
    assert len(plain) < 500
    kitty = "".join(re.findall(r"\x1b_G[^;]*;([^\x1b]*)", on_a_terminal(balanced, *search, TERM="xterm-kitty")))
    iterm = re.search(r"1337;File=[^:]*:(.*?)\a", on_a_terminal(balanced, *search, TERM_PROGRAM="iTerm.app"))[1]
    assert [Image.open(io.BytesIO(base64.b64decode(data))).width for data in (kitty, iterm)] == [256, 256]
    assert "\u2580" in run(balanced, *search, "--pictures").stdout.decode()
    assert b"\x1b" not in run(balanced, *search).stdout


def test_a_terminal_sees_the_rate_and_the_time_left(collection, tmp_path):
    shots("coffee", tmp_path / "photos", 100)
    shown = on_a_terminal(collection, "index", tmp_path / "photos", "--preset", "fast")
    assert re.search(r"/100 \[\d\d:\d\d<\d\d:\d\d, +[\d.]+ photos/s", shown)


def test_drawings_never_replace_a_picture(balanced, samples, tmp_path):
    explain = ("explain", samples / "coffee.jpg", samples / "chelsea.jpg", "--draw")
    run(balanced, *explain, tmp_path / "why.png")
    assert Image.open(tmp_path / "why.png").width == 600 + 12 + 451
    assert b"overwritten" in run(balanced, *explain, tmp_path / "why.png", status=1).stderr
    assert b"nothing is written there" in run(balanced, *explain, samples / "why.png", status=1).stderr


def test_completion_and_help_load_nothing_heavy():
    asking = {
        **os.environ,
        "_LOOKALIKE_COMPLETE": "bash_complete",
        "COMP_WORDS": "lookalike index --preset b",
        "COMP_CWORD": "3",
    }
    assert subprocess.check_output([COMMAND], env=asking, text=True).split() == ["plain,balanced", "plain,best"]
    loaded = subprocess.check_output([sys.executable, "-c", "import cli, sys; print(*sys.modules)"], text=True).split()
    assert not {"numpy", "sqlalchemy", "PIL"} & set(loaded)


@pytest.mark.parametrize("name", cli.lookalike.commands)
def test_every_help_has_an_example(name):
    assert re.search(rf"Example:\s+lookalike {name}\b", subprocess.check_output([COMMAND, name, "--help"], text=True))


def test_no_summary_of_a_command_is_cut_off():
    listed = subprocess.check_output([COMMAND, "--help"], text=True).partition("Commands:")[2].strip().splitlines()
    assert len(listed) == len(cli.lookalike.commands)
    assert [line for line in listed if line.endswith("...")] == []
