"""Computes missing parts of known pictures: for a new preset, for search by text, or after damage."""

import os

from indexer.store import catalog, parts
from indexer.store.database import Database
from indexer.sync.extraction import extract
from indexer.workers.messages import Described, Outcome, Task


def complete(database: Database, task: Task, ray: str | None = None) -> tuple[int, list[str]]:
    """Returns the number of pictures completed, and a path of each that could not be reached."""

    def lacking() -> dict[int, list[str]]:
        with database.reading() as connection:
            part = "descriptor" if task.describe else "text"
            return catalog.paths_of(connection, parts.pictures_with(connection, task.recipe, part, present=False))

    def save(outcomes: list[Outcome]) -> None:
        described = {outcome.digest: outcome.parts for outcome in outcomes if isinstance(outcome, Described)}
        with database.writing() as connection:
            # By digest: a file that has been edited meanwhile must not lend its features to its old picture.
            ids = catalog.ids_of_digests(connection, described)
            parts.put_parts(connection, task.recipe, {picture: described[digest] for digest, picture in ids.items()})

    before = lacking()
    reachable = [next(filter(os.path.isfile, paths), None) for paths in before.values()]
    extract(task, [path for path in reachable if path], save, ray)
    after = lacking()
    return len(before) - len(after), [paths[0] for paths in after.values()]
