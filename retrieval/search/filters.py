"""Which photos a search may return."""

import calendar
import os
import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce

import numpy as np
from sqlalchemy import select

from indexer.arrays import Array
from indexer.errors import LookalikeError
from indexer.locations import canonical, lineage
from indexer.store import catalog
from indexer.store.schema import files, pictures
from retrieval.session import Session


def _period(moment: str | date) -> tuple[str, str]:
    """The first and last day of a year, a month or a day."""
    text = moment.isoformat()[:10] if isinstance(moment, date) else moment.strip()
    try:
        if not (match := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text)):
            raise ValueError
        year, month, day = (int(part) if part else None for part in match.groups())
        assert year is not None
        first = date(year, 1 if month is None else month, 1 if day is None else day)
        return first.isoformat(), date(year, month or 12, day or calendar.monthrange(year, month or 12)[1]).isoformat()
    except ValueError:
        raise LookalikeError(f"{text!r} is not a date: write 2024, 2024-06 or 2024-06-30") from None


@dataclass(frozen=True)
class Filters:
    folder: str | None = None
    # Both ends count.
    since: str | date | None = None
    until: str | date | None = None
    # "CLASSIFIER=LABEL", or a label that only one classifier has.
    label: str | None = None

    @cached_property
    def _spellings(self) -> set[str]:
        """Photos reached through a link are stored under the link's path."""
        return {canonical(self.folder), os.path.abspath(self.folder)} if self.folder else set()

    def admitted(self, paths: list[str]) -> list[str]:
        """Of one picture's files."""
        folders = self._spellings
        return [path for path in paths if not folders.isdisjoint(lineage(path))] if folders else paths

    def allowed(self, session: Session) -> Array | None:
        """Sorted picture ids, or None for all."""
        lists = []
        with session.database.reading() as connection:
            if self.folder:
                held = [
                    picture
                    for folder in self._spellings
                    for picture in connection.scalars(
                        select(files.c.picture).where(catalog.under(files.c.path, folder))
                    )
                    if picture
                ]
                if not held:
                    raise LookalikeError(f"no indexed photo lies in {self.folder}: check the path, or index it first")
                lists.append(held)
            if self.since or self.until:
                first, last = _period(self.since or date.min)[0], _period(self.until or date.max)[1]
                lists.append(
                    list(connection.scalars(select(pictures.c.id).where(pictures.c.taken.between(first, last))))
                )
        allowed = reduce(np.intersect1d, [np.unique(np.array(ids, np.int64)) for ids in lists]) if lists else None
        if self.label:
            from retrieval.classify.predicting import pictures_labelled

            return pictures_labelled(session, self.label, allowed)
        return allowed
