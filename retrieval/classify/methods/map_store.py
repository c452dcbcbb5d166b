"""Keeps the full maps of pictures on disk, so that memory stays bounded."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from indexer.arrays import Array, batched
from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.features.jobs import Failed, Job
from indexer.features.maps import AUGMENTED_VIEWS, Maps
from indexer.locations import cache_folder
from indexer.progress import progress_bar
from indexer.workers.extraction import extract, in_order
from retrieval.classify.examples import Examples
from retrieval.classify.options import TrainingOptions


def views_in(options: TrainingOptions) -> int:
    return AUGMENTED_VIEWS if options.augment else 1


def over_views(decisions: Array, options: TrainingOptions) -> Array:
    """The mean of each picture's views."""
    return decisions.reshape(-1, views_in(options), *decisions.shape[1:]).mean(axis=1)


def _feature(options: TrainingOptions) -> Maps:
    return Maps(options.network, options.stage, options.augment)


def _extracted(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    """Each picture's maps, [views, channels, rows, columns]."""
    maps = _feature(options)
    paths = [file.path for file in examples.files()]
    outcomes = in_order(extract([maps], [Job(os.fsencode(path)) for path in paths], device=examples.device))
    with closing(outcomes), progress_bar(f"Extracting {options.stage}", len(paths)) as advance:
        for path, outcome in zip(paths, outcomes):
            if isinstance(outcome, Failed):
                raise LookalikeError(f"this method reads the photos, and cannot read {path}: {outcome.reason}")
            advance(1)
            yield maps.decode([outcome.blobs[maps.key]])


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In the cache by default, since the system's temporary folder often lives in memory."""
    parent = parent or cache_folder()
    parent.mkdir(parents=True, exist_ok=True)
    # Windows cannot delete a file while an error's traceback still maps it.
    with tempfile.TemporaryDirectory(dir=parent, prefix="maps-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _write_maps(path: Path, pictures: Iterator[Array], count: int) -> None:
    first = next(pictures)
    needed = first.nbytes * count
    if needed > shutil.disk_usage(path.parent).free:
        raise LookalikeError(
            f"the maps need {needed / 1e9:.1f} GB in {path.parent.parent}: free some space, or set LOOKALIKE_CACHE"
        )
    header = {"descr": "<f2", "fortran_order": False, "shape": (count * len(first), *first.shape[1:])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for maps in chain([first], pictures):
            file.write(maps.tobytes())


def _kept_file(examples: Examples, options: TrainingOptions, folder: Path) -> Path:
    digests = [file.digest for file in examples.files()]
    kept = folder / f"{options.network}-{options.stage}-{short_digest(_feature(options).key, digests)}.npy"
    if not kept.exists():
        with scratch_folder(folder) as scratch:
            draft = scratch / kept.name
            _write_maps(draft, _extracted(examples, options), len(examples))
            draft.replace(kept)
    return kept


@contextmanager
def maps_file(examples: Examples, options: TrainingOptions) -> Iterator[Path]:
    """A .npy file of float16 [pictures * views, channels, rows, columns]. Let go of its mapping before leaving."""
    if examples.maps_cache:
        yield _kept_file(examples, options, examples.maps_cache)
        return
    with scratch_folder() as scratch:
        path = scratch / "maps.npy"
        _write_maps(path, _extracted(examples, options), len(examples))
        yield path


def _picture_maps(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    if not examples.maps_cache:
        return _extracted(examples, options)
    maps = np.load(_kept_file(examples, options, examples.maps_cache), mmap_mode="r")
    return iter(maps.reshape(len(examples), views_in(options), *maps.shape[1:]))


def map_blocks(examples: Examples, options: TrainingOptions, block_bytes: int) -> Iterator[Array]:
    """Whole pictures' maps, a block at a time. They touch the disk only if they are to be kept."""
    pictures = _picture_maps(examples, options)
    first = next(pictures)
    for block in batched(chain([first], pictures), max(1, block_bytes // first.nbytes)):
        yield np.concatenate(block)
