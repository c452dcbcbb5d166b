"""Times whole commands, with rclip beside them in the same run.

python -m benchmarks.speed --data DATA --camera JPEGS --rclip FOLDER --work SCRATCH

DATA holds holidays/, ukbench/, voc2012/ and flowers102/; JPEGS, 300 twelve-megapixel photos. FOLDER holds a launcher
`rclip` with FOLDER/data as its RCLIP_DATADIR; the index there is deleted. SCRATCH needs 15 GB, and keeps the large
collections.
"""

import shutil
import sqlite3
import sys
from argparse import Namespace
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

from benchmarks import synthetic
from benchmarks.table import main, row
from benchmarks.timing import LOOKALIKE, medians, ours, peak_megabytes, ratio, seconds, timed
from indexer.arrays import largest, unit
from indexer.boxes import cell_shares, grid_boxes
from indexer.features.patches import Patches
from indexer.features.region_signs import region_signs_space, rough_distances
from indexer.models.graph import PATCH_GRID
from indexer.store import features as stored
from indexer.store.store import Store
from retrieval import Collection
from retrieval.search.by_box import CANDIDATE_SHARE


def _rclip(arguments: Namespace, folder: Path, query: Path, *options: str) -> float:
    return seconds(arguments.rclip / "rclip", *options, query, cwd=folder)


def _first_index(arguments: Namespace, folder: Path, preset: str | None) -> float:
    """Options may follow the preset. Without one it is rclip's, which cannot index without also searching once."""
    if preset is None:
        (arguments.rclip / "data/db.sqlite3").unlink(missing_ok=True)
        return _rclip(arguments, folder, min(folder.iterdir()))
    shutil.rmtree(collection := arguments.work / f"{preset}-{folder.name}", ignore_errors=True)
    return ours(collection, "index", folder, "--preset", *preset.split())


def _outside_query(arguments: Namespace) -> Path:
    if not (path := arguments.work / "query.jpg").exists():
        Image.open(min(arguments.camera.iterdir())).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path, quality=92)
    return path


def _compare_indexing(arguments: Namespace, title: str, folder: Path, targets: dict[str, str]) -> None:
    peer, *times = medians(*(partial(_first_index, arguments, folder, preset) for preset in (None, *targets)), rounds=3)
    for (preset, target), time in zip(targets.items(), times):
        row(f"Indexing {len(list(folder.iterdir()))} {title}, `{preset}`: rclip / ours", ratio(peer, time), target)


def camera(arguments: Namespace) -> None:
    targets = {"fast": "6x", "balanced": "3x", "balanced --with text": "2x"}
    _compare_indexing(arguments, "12 MP JPEGs", arguments.camera, targets)
    _compare_searches(
        arguments, "300 photos", arguments.work / f"balanced-{arguments.camera.name}", arguments.camera, "2.5x"
    )
    for preset in ("fast", "balanced"):
        shutil.rmtree(collection := arguments.work / "measured", ignore_errors=True)
        row(
            f"Peak memory while indexing, `{preset}`, MB",
            peak_megabytes(collection, "index", arguments.camera, "--preset", preset),
            "1000",
        )


def _compare_searches(arguments: Namespace, title: str, collection: Path, folder: Path, target: str) -> None:
    for kind, query in (("indexed", min(arguments.camera.iterdir())), ("new", _outside_query(arguments))):
        times = medians(partial(_rclip, arguments, folder, query, "-n"), partial(ours, collection, "search", query))
        row(f"Cold search, {title}, {kind} 12 MP query: rclip / ours", ratio(*times), target)


def small(arguments: Namespace) -> None:
    _compare_indexing(arguments, "640x480 JPEGs", arguments.data / "ukbench", {"fast": "2.5x", "balanced": "2x"})


def upright(arguments: Namespace) -> None:
    """A quarter of UKB's photos lie sideways, and cost a second pass. VOC's do not."""
    folder = arguments.data / "voc2012/VOCdevkit/VOC2012/JPEGImages"
    _compare_indexing(arguments, "upright JPEGs of 500 px", folder, {"balanced": "2x"})


def heic(arguments: Namespace) -> None:
    """With a preview, as phones write them, and without."""
    for title, previews in (("with", [416]), ("without", [])):
        if not (folder := arguments.work / f"heic-{title}").exists():
            folder.mkdir()
            picture = pillow_heif.from_pillow(Image.open(min(arguments.camera.iterdir())))
            picture.save(
                first := folder / "0.heic", quality=50, thumbnails=previews, enc_params={"preset": "ultrafast"}
            )
            for number in range(1, 20):  # Encoding is slow, so an empty box at the end sets each file apart.
                (folder / f"{number}.heic").write_bytes(first.read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4))
        _compare_indexing(arguments, f"12 MP HEICs {title} a preview", folder, {"balanced": "ahead"})


def synthetic_files(arguments: Namespace, count: int) -> Path:
    return arguments.work / f"files-{count}"


def large_collection(arguments: Namespace, count: int) -> Path:
    """Up to 100,000 pictures have all their parts, and an (empty) file each."""
    target, folder = arguments.work / f"synthetic-{count}", synthetic_files(arguments, count)
    if not target.exists():
        paths = [folder / str(number // 1000) / f"{number}.jpg" for number in range(count)]
        for path in paths if count <= 100_000 else ():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        with Collection(arguments.work / "real") as real:
            real.index(arguments.data / name for name in ("holidays", "ukbench", "flowers102/jpg"))
            shutil.rmtree(draft := arguments.work / "draft", ignore_errors=True)
            synthetic.build(draft, real.path, list(map(str, paths)), with_regions=count <= 100_000)
        draft.rename(target)
    return target


def library(arguments: Namespace) -> None:
    collection, folder = large_collection(arguments, 100_000), synthetic_files(arguments, 100_000)
    (one := arguments.work / "one").mkdir(exist_ok=True)
    query = shutil.copyfile(min(arguments.camera.iterdir()), one / "query.jpg")
    _first_index(arguments, one, None)
    with closing(sqlite3.connect(arguments.rclip / "data/db.sqlite3")) as peer, peer:
        vectors = np.random.default_rng(0).standard_normal((100_000, 512), np.float32) / np.float32(512**0.5)
        rows = (
            (str(path), path.stat().st_mtime, vector.tobytes(), path.stem)
            for path, vector in zip(folder.glob("*/*"), vectors)
        )
        peer.executemany("INSERT INTO images (filepath, modified_at, size, vector, hash) VALUES (?, ?, 0, ?, ?)", rows)
    ours(collection, "index", one)
    _compare_searches(arguments, "100,000 photos", collection, folder, "4x")
    timers = (
        partial(_rclip, arguments, folder, query),
        partial(_rclip, arguments, folder, query, "-n"),
        partial(ours, collection, "index", folder),
    )
    both, searching, refresh = medians(*timers, rounds=3)
    row("`index` over 100,000 unchanged files: rclip less its search / ours", ratio(both - searching, refresh), "2x")
    with Collection(collection) as opened:
        row("Disk for each of 100,000 photos, `balanced`, kB", opened.info().bytes / 1e8, "40")


def million(arguments: Namespace) -> None:
    import faiss

    few, many, query = large_collection(arguments, 1000), large_collection(arguments, 10**6), _outside_query(arguments)
    row(
        "Cold search: a million / a thousand",
        ratio(*medians(*(partial(ours, one, "search", query) for one in (many, few)))),
        "at most 2x",
    )
    row("Memory of that search, MB", peak_megabytes(many, "search", query), "1000")
    (new := arguments.work / "new").mkdir(exist_ok=True)

    def adding(collection: Path) -> float:
        for path in sorted(arguments.camera.iterdir())[1:11]:
            shutil.copyfile(path, new / path.name)
        time = ours(collection, "index", new)
        ours(collection, "remove", new)
        return time

    row(
        "Adding 10 photos: to a million / to a thousand",
        ratio(*medians(partial(adding, many), partial(adding, few), rounds=3)),
        "at most 3x",
    )
    with closing(Store(many)) as store:
        index = store.indexes.open(store.features().space())
        exact = faiss.IndexFlatIP(index.width)
        exact.add(index.vectors(slice(None)))
        rows = np.random.default_rng(0).integers(10**6, size=200)
        queries = index.vectors(rows)
        # The query finds itself, which is not counted.
        found = [index.nearest(one[None], 11)[1][0, 1:] for one in queries]
        recall = np.mean([np.isin(true[1:], ours_).mean() for true, ours_ in zip(exact.search(queries, 11)[1], found)])
        slow = timed(lambda: [exact.search(one[None], 10) for one in queries[:20]]) / 20
        fast = timed(lambda: [index.nearest(one[None], 10) for one in queries]) / len(queries)
    row("Vector search in a million: exact FAISS / ours", ratio(slow, fast), "50x")
    row("Its recall@10", f"{recall:.3f}", "0.95")


def growth(arguments: Namespace) -> None:
    sizes, query = [large_collection(arguments, count) for count in (100_000, 10_000)], _outside_query(arguments)
    for path in sizes:
        with Collection(path) as collection:
            collection.train("any", {picture: "abc"[picture % 3] for picture in range(1, 31)})
    for name, *rest in (
        ("duplicates",),
        ("classify", "any"),
        ("search", "--concept", "dog"),
        ("search", "--since", "2015", query),
        ("search", "--label", "a", query),
    ):
        times, title = (
            medians(*(partial(ours, path, name, *rest) for path in sizes), rounds=3),
            " ".join(map(str, [name, *rest[: name == "search"]])),
        )
        row(
            f"`{title}`: 100,000 / 10,000",
            f"{ratio(*times)}, {peak_megabytes(sizes[0], name, *rest):.0f} MB",
            "at most 12x",
        )


def box(arguments: Namespace) -> None:
    sizes = [large_collection(arguments, count) for count in (100_000, 1000)]
    search = ("search", "--box", "900,900,900,900", _outside_query(arguments))
    row("The first search by box in 100,000 photos, which builds its index, seconds", ours(sizes[0], *search))
    row("`--box`: 100,000 / 1,000", ratio(*medians(*(partial(ours, path, *search) for path in sizes))), "at most 2x")
    row("The full scan's top 10 among the candidates, real photos", _box_recall(arguments.work / "real"), "0.9")


def _box_recall(real: Path) -> float:
    """Of 200 seeded boxes, with the share of candidates that a large collection gets."""
    with closing(Store(real)) as store, store.reading() as connection:
        patches = store.features()[Patches]
        _, (blobs,) = next(stored.scan(connection, [patches], 10**6))
    cells = patches.decode(blobs)
    codes = region_signs_space(patches).vectors(blobs)
    shares = cell_shares(grid_boxes(540, PATCH_GRID), PATCH_GRID)
    chance = np.random.default_rng(0)
    sources = chance.choice(len(cells), 200)
    queries = unit(np.stack([chance.choice(shares) @ cells[source] for source in sources]))
    scores = np.stack([(unit(shares @ picture) @ queries.T).max(axis=0) for picture in cells], axis=1)
    found = []
    for source, query, exact in zip(sources, queries, scores):
        exact[source] = -1
        candidates = largest(-rough_distances(codes, query), round(CANDIDATE_SHARE * len(cells)))
        found.append(np.isin(largest(exact, 10), candidates).mean())
    return float(np.mean(found))


def copies(arguments: Namespace) -> None:
    data = min((arguments.data / "ukbench").iterdir()).read_bytes()
    folders = [arguments.work / f"copies-{count}" for count in (5000, 500)]
    for folder, count in zip(folders, (5000, 500)):
        folder.mkdir(exist_ok=True)
        for number in range(count):
            (folder / f"{number}.jpg").write_bytes(data)
    times = medians(*(partial(_first_index, arguments, folder, "balanced") for folder in folders), rounds=3)
    row("Indexing exact copies: 5,000 / 500", ratio(*times), "at most 12x")


def demo(arguments: Namespace) -> None:
    """The weights are downloaded already."""
    shutil.rmtree(cache := arguments.work / "empty-cache", ignore_errors=True)
    row("The first `demo`, seconds", seconds("env", f"LOOKALIKE_CACHE={cache}", LOOKALIKE, "demo"))


def start(arguments: Namespace) -> None:
    times = medians(
        partial(seconds, LOOKALIKE, "--help"), partial(seconds, sys.executable, "-c", "import click"), rounds=21
    )
    row("`lookalike --help` / importing click", ratio(*times), "at most 3x")


def huge(arguments: Namespace) -> None:
    tile = Image.open(min(arguments.camera.iterdir()))
    for name, size in (("phone.jpg", (16320, 12240)), ("scan.tif", (22200, 16670)), ("scan.png", (22200, 16670))):
        if not (path := arguments.work / name).exists():
            tile.resize(size, Image.Resampling.NEAREST).save(path, compress_level=1)
        shutil.rmtree(collection := arguments.work / "measured", ignore_errors=True)
        peak = peak_megabytes(collection, "index", path)
        with Collection(collection) as opened:
            assert opened.info().images == 1
        row(f"Peak memory for a {size[0] * size[1] / 1e6:.0f} MP {path.suffix}, MB", peak, "2000")


if __name__ == "__main__":
    sections = (camera, small, upright, heic, library, million, growth, box, copies, demo, start, huge)
    main(__doc__, {section.__name__: section for section in sections}, "data", "camera", "rclip")
