"""Anyone's photos with their captions: captions.csv. Each caption should find its photo among those in the table."""

from collections import defaultdict
from pathlib import Path

from eval.datasets.dataset import Queries, Query, RankingDataset
from eval.datasets.files import find
from eval.datasets.ground_truth import named_file, table_rows
from eval.metrics import recall_at
from indexer.errors import LookalikeError


def read(root: Path, limit: int | None = None) -> Queries:
    """A caption that several photos share may find any of them. A photo without a caption is only searched among."""
    table, *others = find(root, r"captions\.csv", "captions.csv with the columns photo and caption")
    if others:
        raise LookalikeError(f"{root} holds several captions.csv: name one folder, such as {table.parent}")
    rows = []
    for where, (name, caption) in table_rows(table, ("photo", "caption")):
        rows.append((named_file(name, [table.parent, table.parent / "photos"], where), caption))
    photos = list(dict.fromkeys(photo for photo, _ in rows))
    database = set(photos[:limit])
    captioned = [(photo, caption) for photo, caption in rows if caption and photo in database]
    photos_of = defaultdict(set)
    for photo, caption in captioned:
        photos_of[caption].add(photo)
    queries = [Query(caption, frozenset(photos_of[caption])) for _, caption in captioned]
    return Queries(photos[:limit], queries, complete=len(database) == len(photos))


CAPTIONS = RankingDataset(
    read, {"recall@1": recall_at(1), "recall@5": recall_at(5)}, by_text=True, options={"limit": None}
)
