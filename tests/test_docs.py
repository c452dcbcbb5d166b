"""The manual's examples run, in order, and it leaves nothing out."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cli
from retrieval import Collection
from retrieval.web.api import ROUTES
from tests.photos import COMMAND

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if EXAMPLE.search(path.read_text())])
def test_examples_run(page, photos, labelled, tmp_path):
    shutil.copytree(labelled / "train", tmp_path / "labelled")
    rows = (f"{path.relative_to(tmp_path)},{path.parent.name}\n" for path in tmp_path.glob("labelled/*/*"))
    (tmp_path / "labels.csv").write_text("".join(rows))
    path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "LOOKALIKE_COLLECTION": str(tmp_path / "collection")}
    for language, code in EXAMPLE.findall(PAGES[page].read_text()):
        runner = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run([*runner, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_demo_needs_nothing():
    assert "motorcycle_right" in subprocess.check_output([COMMAND, "demo"], text=True).splitlines()[0]


def test_every_command_method_and_route_is_documented():
    manual = "".join(path.read_text() for path in PAGES.values())
    gallery = PAGES["gallery.md"].read_text()
    assert [name for name in cli.lookalike.commands if f"lookalike {name}" not in manual] == []
    assert [name for name in dir(Collection) if name[0] != "_" and f"`{name}(" not in manual] == []
    assert [route.path for route in ROUTES if f" {route.path}`" not in gallery] == []


def test_links_lead_somewhere():
    for path in PAGES.values():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), (path.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), (path.name, anchor)
