"""INRIA Holidays and UKBench."""

from pathlib import Path

from eval.datasets.layout import Groups, by_stem, find
from indexer.errors import LookalikeError


def _first_groups(groups: dict[str, int], limit: int | None) -> dict[str, int]:
    kept = set(sorted(set(groups.values()))[:limit])
    return {path: group for path, group in groups.items() if group in kept}


def holidays(root: Path, limit: int | None = None) -> Groups:
    numbers = {path: int(stem) for stem, path in by_stem(find(root, r"\d{6}\.jpg", "100000.jpg and so on")).items()}
    groups = _first_groups({path: number // 100 for path, number in numbers.items()}, limit)
    answered = {group for path, group in groups.items() if numbers[path] % 100}
    queries = [path for path, group in groups.items() if numbers[path] % 100 == 0 and group in answered]
    if not queries:
        raise LookalikeError(f"{root} holds no Holidays query (a number that ends in 00) together with a match")
    return Groups(groups, queries, len(groups) == 1491 and len(queries) == 500)


def ukb(root: Path, limit: int | None = None) -> Groups:
    paths = find(root, r"ukbench\d{5}\.jpg", "ukbench00000.jpg and so on")
    photos = by_stem([path for path in paths if path.parent.name == "full"] or paths)
    groups = _first_groups({path: int(stem[-5:]) // 4 for stem, path in photos.items()}, limit)
    return Groups(groups, list(groups), len(groups) == 10_200)
