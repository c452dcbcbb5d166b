"""Retrieval benchmarks whose photos come in groups that show the same thing."""

from collections import defaultdict

from eval.datasets.dataset import Query


def first_groups(group_of: dict[str, int], limit: int | None) -> dict[str, int]:
    kept = set(sorted(set(group_of.values()))[:limit])
    return {path: group for path, group in group_of.items() if group in kept}


def group_queries(group_of: dict[str, int]) -> list[Query]:
    """A query for each photo that is not alone in its group."""
    members = defaultdict(set)
    for path, group in group_of.items():
        members[group].add(path)
    queries = [Query(path, frozenset(members[group] - {path})) for path, group in group_of.items()]
    return [query for query in queries if query.matches]
