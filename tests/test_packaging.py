"""The package works when installed away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from benchmarks import gallery
from retrieval import LookalikeError

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_it_indexes_searches_and_serves(source, samples, tmp_path, monkeypatch):
    def call(*line, cwd=tmp_path):
        return subprocess.check_output(line, cwd=cwd, text=True)

    copy = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules")
    )
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, copy)
        package = next(tmp_path.glob("*.whl"))
    else:
        for line in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"],
        ):
            call("git", *line, cwd=copy)
        package = f"git+{copy.as_uri()}"
    venv.create(home := tmp_path / "venv")
    call(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", package)
    shutil.rmtree(copy)
    # The dependencies are borrowed, since torch takes minutes to install. The link to the checkout is not.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call(home / "bin/python", "-c", "import indexer; print(indexer.__file__)").startswith(str(home))
    monkeypatch.setenv("LOOKALIKE_COLLECTION", str(tmp_path / "collection"))
    monkeypatch.setattr(gallery, "LOOKALIKE", command := home / "bin/lookalike")
    call(command, "index", samples)
    assert "chelsea.jpg" in call(command, "search", "--concept", "cat", "--top", "1")
    with gallery.serving(os.environ["LOOKALIKE_COLLECTION"]) as server:
        assert b"import" in server.get("app.js")
        assert len(json.loads(server.get("api/search?image=1"))) == 10


def test_a_missing_extra_is_named_with_its_install_command(indexed, photos, monkeypatch):
    for module in ("rawpy", "transformers", "ray"):
        monkeypatch.setitem(sys.modules, module, None)
    (photos / "shot.nef").write_bytes(b"raw")
    assert "pip install '.[raw]'" in indexed.index().failed[0].reason
    (photos / "new.jpg").write_bytes(b"new")
    for extra, options in (("text", {"with_text": True}), ("ray", {"ray": "local"})):
        with pytest.raises(LookalikeError, match=rf"pip install '\.\[{extra}\]'"):
            indexed.index(**options)
