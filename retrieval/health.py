"""Says what a collection holds, and verifies and repairs it."""

import os

from sqlalchemy import func, select

from indexer.crawl import has_entries
from indexer.errors import LookalikeError
from indexer.store import catalog, parts
from indexer.store.database import FILE_NAME
from indexer.store.schema import classifiers, files, format_version, pictures
from indexer.sync.completion import complete
from indexer.sync.report import Problem
from indexer.workers.messages import Task
from retrieval.indexing import spaces_in_use
from retrieval.results import CheckReport, Info
from retrieval.session import Session


def _is_offline(root: str) -> bool:
    return not (os.path.isfile(root) or has_entries(root))


def _bytes_under(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += os.path.getsize(os.path.join(parent, name))
            except FileNotFoundError:  # A writer is at work.
                continue
    return total


def info(session: Session) -> Info:
    folder = str(session.folder)
    if not session.exists:
        return Info(folder, 0, 0, None, False, [], [], [], [], [], 0, format_version())
    with session.database.reading() as connection:
        settings, roots = session.stored_settings(connection), sorted(catalog.known_roots(connection))
        failed = select(files.c.path, files.c.failure).where(files.c.picture.is_(None))
        damaged = select(files.c.path, pictures.c.damage).join(pictures).where(pictures.c.damage.is_not(None))
        return Info(
            collection=folder,
            images=catalog.count_pictures(connection),
            files=connection.execute(select(func.count(files.c.picture))).scalar_one(),
            preset=settings.recipe.name if settings else None,
            text=bool(settings and settings.text),
            roots=roots,
            offline=[root for root in roots if _is_offline(root) and any(catalog.files_under(connection, root))],
            classifiers=sorted(connection.scalars(select(classifiers.c.name))),
            failed=[Problem(*row) for row in connection.execute(failed)],
            damaged=[Problem(*row) for row in connection.execute(damaged)],
            bytes=_bytes_under(folder),
            format=format_version(),
        )


def check(session: Session) -> CheckReport:
    if not session.exists:
        raise LookalikeError(f"there is no collection at {session.folder}")
    database, repaired, problems = session.database, [], []
    with database.locked():
        with database.reading() as connection:
            faults = [fault for (fault,) in connection.exec_driver_sql("PRAGMA integrity_check(5)") if fault != "ok"]
            faults += [
                f"{row[0]} refers to a missing row" for row in connection.exec_driver_sql("PRAGMA foreign_key_check")
            ]
            if faults:
                advice = "restore it from a backup, or index again into a new collection"
                return CheckReport(False, 0, [], [f"{FILE_NAME} is damaged ({faults[0]}): {advice}"])
            settings, images = session.stored_settings(connection), catalog.count_pictures(connection)
            if settings is None:
                return CheckReport(True, images, [], [])
            broken = parts.corrupted_pictures(connection)
            for part in parts.parts_of(settings.recipe):
                broken.update(parts.pictures_with(connection, settings.recipe, part, present=False))
        if broken:
            with database.writing() as connection:
                parts.drop_parts(connection, broken)
            for name in session.indexes.names():
                session.indexes.drop(name)
            mended, unreachable = complete(database, Task(settings.recipe, text=settings.text, device=session.device))
            repaired += [f"described {mended} photos again"] if mended else []
            problems += [f"{path} has damaged features and cannot be read: connect its drive" for path in unreachable]
        for space in spaces_in_use(session, settings):
            if session.indexes.update(space, thorough=True):
                repaired.append(f"rebuilt the {space.feature} index")
    return CheckReport(not problems, images, repaired, problems)
