"""Checks and times the CUDA path.

python -m benchmarks.gpu --data DATA --work SCRATCH

DATA holds ukbench/.
"""

import shutil
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.direct import extracted
from benchmarks.table import main, row
from indexer.arrays import Array, batched
from indexer.crawl import crawl
from indexer.features.descriptor import Descriptor
from indexer.features.feature_set import FeatureSet
from indexer.features.maps import Maps
from indexer.presets import PRESETS, Recipe
from indexer.runtime.engine import Engine
from indexer.store import catalog
from indexer.store.store import Store
from indexer.sync.extraction import Hardware
from indexer.sync.run import Run

_THREADS = 8
_ROUNDS = 20


def _photos(arguments: Namespace) -> list[Path]:
    return sorted((arguments.data / "ukbench").glob("*.jpg"))


def _descriptors(descriptor: Descriptor, engine: Engine, paths: list[Path]) -> Array:
    return descriptor.decode(extracted([descriptor], engine, paths)[descriptor.name])


def _require(cosines: Array, least: float, title: str) -> None:
    row(f"{title}: mean, least", f"{cosines.mean():.4f}, {cosines.min():.4f}")
    if not cosines.min() >= least:
        raise SystemExit("the GPU's descriptors are wrong")


def agreement(arguments: Namespace) -> None:
    """Decoding and networks on the GPU in half precision, against torch's CPU in float32."""
    from indexer.runtime.cuda import TorchEngine

    paths = _photos(arguments)[:48]
    for preset in ("fast", "balanced"):
        descriptor = Descriptor(PRESETS[preset].transformer)
        on_gpu, exact = (_descriptors(descriptor, TorchEngine(device), paths) for device in ("cuda", "cpu"))
        _require((on_gpu * exact).sum(axis=1), 0.9, f"Cosine to float32, `{preset}`")


def threads(arguments: Namespace) -> None:
    """As in a worker, several threads share one engine: one decodes while the others' kernels run."""
    from indexer.runtime.cuda import TorchEngine

    engine = TorchEngine("cuda")
    describe = partial(_descriptors, Descriptor(), engine)
    batches = list(batched(_photos(arguments), engine.batch))
    alone = np.vstack([describe(batch) for batch in batches])
    with ThreadPoolExecutor(_THREADS) as pool:
        together = np.vstack(list(pool.map(describe, batches * _ROUNDS)))
    cosines = (together * np.tile(alone, (_ROUNDS, 1))).sum(axis=1)
    _require(cosines, 0.999, f"Cosine of {_THREADS} threads to one, {len(cosines)} photos")


def _rates(arguments: Namespace, recipe: Recipe, count: int) -> tuple[float, float]:
    """Photos a second from files into SQLite: between a tenth and nine tenths of the run, and with start-up."""
    folder = arguments.work / f"photos-{count}"
    if not folder.exists():
        folder.mkdir()
        for number, data in enumerate(islice(cycle([path.read_bytes() for path in _photos(arguments)]), count)):
            # A comment segment makes each file's content its own.
            (folder / f"{number}.jpg").write_bytes(data[:2] + b"\xff\xfe\x00\x0a" + b"%08d" % number + data[2:])
    shutil.rmtree(arguments.work / "collection", ignore_errors=True)
    with closing(Store(arguments.work / "collection")) as store, ThreadPoolExecutor(1) as pool:
        start, marks = time.perf_counter(), []
        run = pool.submit(Run(store, FeatureSet(recipe), crawl([str(folder)]), Hardware("cuda")).synchronise, [])
        while not run.done():
            with store.reading() as connection:
                marks.append((catalog.count_pictures(connection), time.perf_counter()))
            time.sleep(0.1)
        assert run.result().added == count
        whole = count / (time.perf_counter() - start)
    first, last = (next(mark for mark in marks if mark[0] >= share * count) for share in (0.1, 0.9))
    return (last[0] - first[0]) / max(last[1] - first[1], 1e-9), whole


def fast(arguments: Namespace, preset: str = "fast", target: str = "4000") -> None:
    steady, whole = _rates(arguments, PRESETS[preset], 60_000)
    row(f"Small JPEGs a second, `{preset}`: steady, with start-up", f"{steady:.0f}, {whole:.0f}", target)


def balanced(arguments: Namespace) -> None:
    fast(arguments, "balanced", "")


def scnn(arguments: Namespace) -> None:
    """Maps and training on the GPU: three views of each object teach it the fourth."""
    from indexer.runtime.cuda import TorchEngine
    from retrieval.classify.methods.scnn_network import decisions_of, train_network
    from retrieval.classify.methods.scnn_task import Task

    paths = list(map(str, _photos(arguments)[:96]))
    task = Task(train=True, device="cuda")
    res5c = Maps("resnet50", "res5c")
    maps = res5c.decode(extracted([res5c], TorchEngine("cuda"), paths)[res5c.name])
    objects, views = np.divmod(np.arange(len(paths)), 4)
    signs = (2 * np.eye(objects.max() + 1)[objects] - 1) * (views > 0)[:, None]
    decisions = decisions_of(train_network(maps, signs, task), maps[views == 0], task)
    row(
        "Shallow CNN on the GPU, held-out views right, percent",
        100 * float(np.mean(decisions.argmax(axis=1) == objects[::4])),
    )


def paper(arguments: Namespace) -> None:
    import cv2

    recipe = PRESETS["paper"] if hasattr(cv2, "ximgproc") else PRESETS["paper"].vary(regions="grid")
    steady, whole = _rates(arguments, recipe, 300)
    row(
        f"Seconds an image, `paper` with {recipe.regions}: steady, with start-up",
        f"{1 / steady:.3f}, {1 / whole:.3f}",
        "0.1",
    )


def faiss(arguments: Namespace) -> None:
    if not find_spec("faiss"):
        return row("FAISS on the GPU", "FAISS is not installed")
    from indexer.store import neighbours

    if not neighbours.prefers_gpu(1000, 10):
        return row("FAISS on the GPU", "this FAISS finds no GPU")
    vectors = np.random.default_rng(0).standard_normal((100_000, 512), dtype=np.float32)
    rows = neighbours.exact_neighbours(vectors[:1000], vectors, 10)[1]
    row(
        "FAISS on the GPU finds each vector itself first, percent",
        100 * float(np.mean(rows[:, 0] == np.arange(1000))),
        "100",
    )
    neighbours.write_clusters(vectors.astype(np.float16), None, arguments.work / "clusters.faiss")
    row(
        "Vectors in clusters trained on the GPU",
        str(neighbours.map_clusters(arguments.work / "clusters.faiss").ntotal),
        "100000",
    )


if __name__ == "__main__":
    main(
        __doc__,
        {section.__name__: section for section in (agreement, threads, fast, balanced, paper, scnn, faiss)},
        "data",
    )
