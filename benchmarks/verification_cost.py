"""What verification costs: in a warm search, in a folder of queries, in indexing, and on disk.

python -m benchmarks.verification_cost --data DATA --work SCRATCH

DATA holds holidays/ and voc2012/. The collection is the first 200 Holidays photos.
"""

import json
import shutil
import statistics
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.table import main, row
from benchmarks.timing import ours, ratio, timed
from indexer.decode.source import read_source
from indexer.features.batch import Batch
from indexer.features.feature_set import FeatureSet
from indexer.features.local import LocalFeatures
from indexer.features.resnet import SUMMARY
from indexer.runtime.cpu import OnnxEngine, onnx_runtime
from retrieval import PRESETS, Collection

_PHOTOS = 200
_QUERIES = 40


def _folder_of(source: Path, target: Path) -> Path:
    target.mkdir(exist_ok=True)
    for path in sorted(source.iterdir())[:_PHOTOS]:
        if not (target / path.name).exists():
            shutil.copy(path, target)
    return target


def _library(arguments: Namespace) -> tuple[Path, Path]:
    """The photos, and their collection."""
    photos = _folder_of(arguments.data / "holidays", arguments.work / "library")
    with Collection(arguments.work / "collection") as collection:
        collection.index(photos)
    return photos, collection.path


def warm(arguments: Namespace) -> None:
    """A search by the same descriptor, unverified, is the baseline. It runs first, and leaves the query described."""
    photos, folder = _library(arguments)
    kinds = {
        "a photo whose scene is there": sorted(photos.glob("*00.jpg")),
        "a photo that is absent": sorted((arguments.data / "voc2012/VOCdevkit/VOC2012/JPEGImages").iterdir()),
    }
    with Collection(folder) as collection:
        for kind, queries in kinds.items():
            extra = []
            for query in queries[:_QUERIES]:
                collection.search(query, feature="joined")
                unverified = timed(partial(collection.search, query, feature="joined"))
                extra.append(timed(partial(collection.search, query)) - unverified)
            row(f"Added to a warm search by {kind}: median ms", 1000 * statistics.median(extra), "60")


def batch(arguments: Namespace) -> None:
    _, folder = _library(arguments)
    queries = _folder_of(arguments.data / "voc2012/VOCdevkit/VOC2012/JPEGImages", arguments.work / "queries")
    fresh = arguments.work / "fresh"
    shutil.rmtree(fresh, ignore_errors=True)
    indexing = ours(fresh, "index", queries)
    for options in (["--match", "copy"], ["--top", "1"]):
        searching = ours(folder, "search", queries, *options)
        row(f"`search FOLDER {' '.join(options)}` against indexing it", ratio(searching, indexing))


def _nodes_of_head(graph: Any) -> list[str]:
    """The names of the nodes that only the last output, the local descriptors, needs."""
    needed = {output.name for output in graph.output[:-1]}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
    return [node.name for node in graph.node if not needed.intersection(node.output)]


def _head_seconds(batch: Batch, work: Path) -> float:
    """By ONNX Runtime's profiler. The network is exported anew, since the cached file's nodes cannot be listed."""
    import onnx

    from indexer.runtime.export import to_onnx
    from indexer.runtime.quantise import with_shipped_ranges

    runtime = onnx_runtime()
    with_shipped_ranges(to_onnx(SUMMARY), SUMMARY.network, work / "int8.onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling = True
    options.profile_file_prefix = str(work / "profile")
    options.optimized_model_filepath = str(work / "optimised.onnx")
    session = runtime.InferenceSession(work / "int8.onnx", options)
    of_head = {f"{name}_kernel_time" for name in _nodes_of_head(onnx.load(work / "optimised.onnx").graph)}
    for square in batch.pixels:
        session.run(None, {session.get_inputs()[0].name: square[None]})
    events = json.loads(Path(session.end_profiling()).read_text())
    return sum(event["dur"] for event in events if event["name"] in of_head) / 1e6


def indexing(arguments: Namespace) -> None:
    """On one thread, and for photos so small that decoding hides nothing."""
    engine = OnnxEngine(threads=1)
    sources = [read_source(str(path)) for path in sorted((arguments.data / "holidays").iterdir())[:_QUERIES]]
    features = FeatureSet(PRESETS["balanced"])
    for graph in (graph for feature in features for graph in feature.graphs):
        engine.prepare(graph)
    total = timed(partial(engine.load, sources, SUMMARY.side))
    pixels, facts = engine.load(sources, SUMMARY.side)
    pictures = Batch(engine, sources, pixels, facts)  # type: ignore[arg-type]
    seconds = {feature.key: timed(partial(feature.extract, pictures)) for feature in features.of_preset}
    total += sum(seconds.values())
    added = seconds[features[LocalFeatures].key] + _head_seconds(pictures, arguments.work)
    row("Added to indexing, %", 100 * added / (total - added), "5")


def disk(arguments: Namespace) -> None:
    """The database and a vector for each photo. The projection adds a fixed 2 MB."""
    _, folder = _library(arguments)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.name != "projection.bin")
    row("Disk a photo, kB", size / _PHOTOS / 1000, "40")


if __name__ == "__main__":
    main(__doc__, {section.__name__: section for section in (warm, batch, indexing, disk)}, "data")
