"""Test pictures, all made from the real photos that come with scikit-image."""

import ctypes
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from PIL import Image

from indexer.samples import sample_photos

CLASSES = {"cat": "chelsea", "cup": "coffee", "rocket": "rocket"}
COMMAND = str(Path(sys.executable).with_name("lookalike"))


def photo(name):
    with Image.open(sample_photos()[name]) as image:
        return image.convert("RGB")


def encoded(image, kind="JPEG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def write_samples(folder):
    for number, name in enumerate(sample_photos()):
        exif = Image.Exif()
        exif[306] = f"{2010 + number}:06:15 12:00:00"
        photo(name).save(folder / f"{name}.jpg", quality=92, exif=exif)
    return folder


def shots(name, folder, count, seed=0, prefix=None):
    """Different framings of one photo."""
    folder.mkdir(parents=True, exist_ok=True)
    image, chance, paths = photo(name), random.Random(f"{name}{seed}"), []
    for number in range(count):
        share = chance.uniform(0.6, 0.9)
        left, top = (chance.uniform(0, 1 - share) * side for side in image.size)
        paths.append(folder / f"{prefix or name}{number}.jpg")
        image.crop((left, top, left + share * image.width, top + share * image.height)).save(paths[-1])
    return paths


def names(hits):
    return [Path(hit.path).stem for hit in hits]


def counts(report):
    """Those that are not zero."""
    found = {name: getattr(report, name) for name in ("added", "updated", "moved", "removed", "unchanged")}
    return {name: count for name, count in {**found, "failed": len(report.failed)}.items() if count}


def run(collection, *arguments, status=0, **options):
    """The installed command."""
    done = subprocess.run([COMMAND, "--collection", collection.path, *arguments], capture_output=True, **options)
    assert done.returncode == status, done.stderr.decode(errors="replace")
    assert b"Traceback" not in done.stderr
    return done


def run_json(collection, *arguments, **options):
    return [json.loads(line) for line in run(collection, *arguments, "--json", **options).stdout.splitlines()]


def injecting(tmp_path, code):
    """An environment in which every Python process runs the code first."""
    folder = tmp_path / "injected"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(code)
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def read_only(folder):
    """Takes the folder's write permissions away. Returns the options with which `run` must heed that, even as root."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o500)
    drop_capability, override_permissions = 24, 1
    return (
        {"preexec_fn": lambda: ctypes.CDLL(None).prctl(drop_capability, override_permissions)}
        if os.geteuid() == 0
        else {}
    )
