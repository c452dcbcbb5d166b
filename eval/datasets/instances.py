"""Holidays by its groups, for benchmarks that edit the queries."""

from pathlib import Path
from typing import NamedTuple

from eval.datasets.holidays import read


class Groups(NamedTuple):
    groups: dict[str, int]
    queries: list[str]


def holidays(root: Path) -> Groups:
    data = read(root)
    groups = {path: int(Path(path).stem) // 100 for path in data.database}
    return Groups(groups, [query.subject for query in data.queries])
