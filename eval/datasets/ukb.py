"""The University of Kentucky benchmark."""

from pathlib import Path

from eval.datasets.dataset import Published, Queries, RankingDataset
from eval.datasets.files import IMAGE, by_stem, find
from eval.datasets.groups import first_groups, group_queries
from eval.metrics import RankingMetric
from indexer.arrays import Array


def read(root: Path, limit: int | None = None) -> Queries:
    paths = find(root, rf"ukbench\d{{5}}{IMAGE}", "ukbench00000.jpg and so on")
    # The archive has thumbnails of the same names.
    photos = by_stem([path for path in paths if path.parent.name == "full"] or paths)
    group_of = first_groups({path: int(stem[-5:]) // 4 for stem, path in photos.items()}, limit)
    return Queries(list(group_of), group_queries(group_of), complete=len(group_of) == 10_200)


def top_four(ranks: Array, matches: int) -> float:
    """The query counts as the first of its own four."""
    return (1 + int((ranks < 3).sum())) / 4


UKB = RankingDataset(
    read,
    {"top-4": RankingMetric(top_four, depth=3, out_of_four=True)},
    options={"limit": None},
    published=(Published("da-single", 93.5, "vgg16", "edgeboxes"), Published("da-multi", 94.2, "vgg16", "edgeboxes")),
)
