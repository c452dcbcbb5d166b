"""Keeps the full maps of training pictures on disk, so that memory stays bounded."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain

import numpy as np
from xxhash import xxh3_128_hexdigest

from indexer.arrays import Array, batched
from indexer.errors import LookalikeError
from indexer.features.jobs import Failed, Job
from indexer.features.maps import AUGMENTED_VIEWS, Maps
from indexer.locations import cache_folder
from indexer.progress import progress_bar
from indexer.workers.extraction import extract, in_order
from retrieval.classify.examples import Examples
from retrieval.classify.options import TrainingOptions

_BLOCK_BYTES = 32 << 20


def views_in(options: TrainingOptions) -> int:
    return AUGMENTED_VIEWS if options.augment else 1


def _extracted(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    if not options.network.startswith("resnet"):
        raise LookalikeError(f"ResFeats come from a ResNet, not from {options.network}")
    maps = Maps(options.network, options.stage, options.augment)
    paths = [file.path for file in examples.files()]
    outcomes = in_order(extract([maps], [Job(os.fsencode(path)) for path in paths], device=examples.device))
    with closing(outcomes), progress_bar(f"Extracting {options.stage}", len(paths)) as advance:
        for path, outcome in zip(paths, outcomes):
            if isinstance(outcome, Failed):
                raise LookalikeError(f"this method reads the photos, and cannot read {path}: {outcome.reason}")
            advance(1)
            yield maps.decode([outcome.blobs[maps.key]])


@contextmanager
def stored_maps(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    """float16 [pictures * views, channels, rows, columns], mapped from a file."""
    key = xxh3_128_hexdigest(b"".join(file.digest for file in examples.files()))
    folder = examples.maps_cache or cache_folder()
    kept = folder / f"{options.network}-{options.stage}-{views_in(options)}-{key}.npy"
    if kept.exists():
        yield np.load(kept, mmap_mode="r")
        return
    folder.mkdir(parents=True, exist_ok=True)
    blocks = _extracted(examples, options)
    first = next(blocks)
    shape = (len(examples) * views_in(options), *first.shape[1:])
    if (needed := first[0].nbytes * shape[0]) > shutil.disk_usage(folder).free:
        raise LookalikeError(
            f"the maps need {needed / 1e9:.1f} GB in {folder}: free some space, or set LOOKALIKE_CACHE"
        )
    draft = kept.with_suffix(".draft")
    with draft.open("w+b") if examples.maps_cache else tempfile.TemporaryFile(dir=folder) as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f2", "fortran_order": False, "shape": shape})
        start = file.tell()
        file.writelines(block.tobytes() for block in chain([first], blocks))
        file.flush()
        if examples.maps_cache:
            draft.replace(kept)
        yield np.memmap(file, "<f2", "r", start, shape)


def map_blocks(examples: Examples, options: TrainingOptions) -> Iterator[Array]:
    """Whole pictures' maps, a block at a time. They touch the disk only if they are to be kept."""
    if examples.maps_cache:
        with stored_maps(examples, options) as maps:
            step = max(1, _BLOCK_BYTES // maps[: views_in(options)].nbytes) * views_in(options)
            yield from (maps[start : start + step] for start in range(0, len(maps), step))
    else:
        yield from map(np.concatenate, batched(_extracted(examples, options), 1 if options.augment else 8))


def over_views(decisions: Array, options: TrainingOptions) -> Array:
    """The mean of each picture's views."""
    return decisions.reshape(-1, views_in(options), *decisions.shape[1:]).mean(axis=1)
