"""The examples in docs/architecture.md, each one file and one line, work in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.photos import photo

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text()


def extended_source(folder):
    for package in ("eval", "indexer", "retrieval"):
        shutil.copytree(ROOT / package, folder / package)
    shutil.copy(ROOT / "cli.py", folder)
    new_files = re.findall(r"^# New file: (\S+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    new_lines = re.findall(r"^# Added to (\w+) in (\S+)\n(.*)\n```", PAGE, re.MULTILINE)
    assert len(new_files) == len(new_lines) == 3
    for name, code in new_files:
        (folder / name).write_text(code)
    for registry, name, line in new_lines:
        source = (folder / name).read_text()
        (folder / name).write_text(re.sub(rf"^{registry} = .\n", rf"\g<0>    {line}\n", source, flags=re.MULTILINE))
    return folder


def test_a_new_feature_filter_and_data_set(photos, labelled, tmp_path):
    source = extended_source(tmp_path / "source")
    environment = {**os.environ, "PYTHONPATH": str(source), "LOOKALIKE_COLLECTION": str(tmp_path / "collection")}
    (tmp_path / "my-data").symlink_to(labelled)
    photo("motorcycle_left").save(photos / "closer.png")

    def run(command):
        line = [sys.executable, "-m", "cli", *command.split(), "--json"]
        return list(map(json.loads, subprocess.check_output(line, cwd=tmp_path, env=environment).splitlines()))

    (report,), hits, (result,) = map(run, re.findall(r"^lookalike (.*)", PAGE, re.MULTILINE))
    assert report["added"] == 13
    assert Path(hits[0]["path"]).name == "motorcycle_right.jpg"
    assert Path(run("search photos/motorcycle_left.jpg --feature colours")[0]["path"]).name == "closer.png"
    assert (result["dataset"], result["value"], result["images"]) == ("folders", 100, 24)
