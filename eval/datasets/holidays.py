"""INRIA Holidays."""

from pathlib import Path

from eval.datasets.dataset import Published, Queries, RankingDataset
from eval.datasets.files import IMAGE, by_stem, find
from eval.datasets.groups import first_groups, group_queries
from eval.metrics import RankingMetric, trapezoid_precision
from indexer.errors import LookalikeError


def read(root: Path, limit: int | None = None) -> Queries:
    photos = by_stem(find(root, rf"\d{{6}}{IMAGE}", "100000.jpg and so on"))
    number_of = {path: int(stem) for stem, path in photos.items()}
    group_of = first_groups({path: number // 100 for path, number in number_of.items()}, limit)
    queries = [query for query in group_queries(group_of) if number_of[query.subject] % 100 == 0]
    if not queries:
        raise LookalikeError(f"{root} holds no Holidays query (a number that ends in 00) together with a match")
    return Queries(list(group_of), queries, complete=len(group_of) == 1491 and len(queries) == 500)


HOLIDAYS = RankingDataset(
    read,
    {"mAP": RankingMetric(trapezoid_precision)},
    options={"limit": None},
    published=(Published("da-single", 85.1, "vgg16", "edgeboxes"), Published("da-multi", 86.1, "vgg16", "edgeboxes")),
)
