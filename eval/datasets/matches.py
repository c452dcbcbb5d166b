"""Anyone's queries and ground truth: database/, queries/ and matches.csv."""

from collections import defaultdict
from pathlib import Path

from eval.datasets.dataset import Queries, Query, RankingDataset
from eval.datasets.files import find, images_in
from eval.datasets.ground_truth import named_file, table_rows
from eval.metrics import RankingMetric, average_precision, recall_at
from indexer.errors import LookalikeError
from indexer.progress import log


def read(root: Path, limit: int | None = None) -> Queries:
    table, *others = find(root, r"matches\.csv", "database/, queries/ and matches.csv")
    if others:
        raise LookalikeError(f"{root} holds several matches.csv: name one folder, such as {table.parent}")
    folder = table.parent
    database = images_in(folder / "database")
    in_database = set(database)
    matches: dict[str, set[str]] = defaultdict(set)
    for where, (query_name, match_name) in table_rows(table, ("query", "match")):
        query = named_file(query_name, [folder, folder / "queries"], where)
        if match_name:
            match = named_file(match_name, [folder, folder / "database"], where)
            if match not in in_database:
                raise LookalikeError(f"{where}: {match_name!r} is not an image in database/")
            matches[query] |= {match} - {query}
    queries = [Query(query, frozenset(found)) for query, found in matches.items() if found]
    _report_unmatched(folder / "queries", queries)
    return Queries(database, queries[:limit], complete=queries[:limit] == queries)


def _report_unmatched(folder: Path, queries: list[Query]) -> None:
    if folder.is_dir() and queries:
        unmatched = set(images_in(folder)) - {query.subject for query in queries}
        if unmatched:
            log.warning(
                "%d queries have no match in the table and are left out, such as %s", len(unmatched), min(unmatched)
            )


MATCHES = RankingDataset(
    read,
    {"recall@1": recall_at(1), "recall@5": recall_at(5), "mAP": RankingMetric(average_precision)},
    options={"limit": None},
)
