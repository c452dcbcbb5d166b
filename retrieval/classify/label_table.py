"""Reads labels from a table as spreadsheets save it."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from functools import cache
from pathlib import Path

from charset_normalizer import from_bytes

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.errors import LookalikeError

MAX_TABLE_BYTES = 100 << 20
_LABEL_HEADER = re.compile(r"(labels?|class(es)?|categor(y|ies)|tags?)([ _-]?(name|\d+))?", re.IGNORECASE)

# A line number and its cells.
Row = tuple[int, list[str]]


def _is_photo(cell: str) -> bool:
    return suffix_of(cell) in IMAGE_SUFFIXES


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows if any(cells)]


def _labelled_photos(rows: list[Row]) -> int:
    return sum(any(map(_is_photo, cells)) and sum(map(bool, cells)) > 1 for _, cells in rows)


def _label_columns(table: Path, above: list[Row], body: list[Row], photo_column: int) -> list[int]:
    filled = [at for at in range(len(body[0][1])) if at != photo_column and any(cells[at] for _, cells in body)]
    for _, header in reversed(above):
        if named := [at for at in filled if _LABEL_HEADER.fullmatch(header[at])]:
            return named
    if len(filled) != 1:
        raise LookalikeError(f"{table} has {len(filled)} columns beside the files: head the one to use with 'label'")
    return filled


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _Finder:
    """Tables made on Windows or a Mac may spell a path with backslashes, in another case or with other accents."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(self._list)

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            names.setdefault(_folded(name), []).append(name)
        return names

    def find(self, cell: str) -> Path | None:
        path = self._folder / os.path.expanduser(cell)
        if os.path.isfile(path):
            return path
        path = self._folder
        for part in Path(cell.replace("\\", "/")).parts:
            matches = [part] if os.path.exists(path / part) else self._listing(path).get(_folded(part), [])
            if len(matches) != 1:
                return None
            path /= matches[0]
        return path if os.path.isfile(path) else None


def read_label_table(table: Path) -> dict[str, list[str]]:
    """Labels by path. A photo with several has a row for each, or them all in one cell, parted by ; or |."""
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise LookalikeError(f"{table} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB")
    decoded = from_bytes(table.read_bytes(), threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    try:
        rows = max((_rows(str(decoded or ""), separator) for separator in ",;\t|"), key=_labelled_photos)
    except csv.Error as error:
        raise LookalikeError(f"{table} is not a readable table ({error}): save it as CSV") from error
    if not _labelled_photos(rows):
        raise LookalikeError(f"{table} has no rows with an image file and a label: save it as CSV, like cat.jpg,cat")
    finder = _Finder(table.parent)
    columns = Counter(at for _, cells in rows for at, cell in enumerate(cells) if _is_photo(cell))
    photo_column = max(
        columns, key=lambda at: (sum(bool(finder.find(cells[at])) for _, cells in rows[:50]), columns[at])
    )
    start = next(at for at, (_, cells) in enumerate(rows) if _is_photo(cells[photo_column]))
    above, body = rows[:start], [row for row in rows[start:] if _is_photo(row[1][photo_column])]
    label_columns = _label_columns(table, above, body, photo_column)
    headers = [cells for _, cells in above]
    labels: dict[str, list[str]] = {}
    for line, cells in rows[start:]:
        cell = cells[photo_column]
        names = [name.strip() for at in label_columns for name in re.split("[;|]", cells[at]) if name.strip()]
        if not cell or not names or cells in headers:
            continue
        if path := finder.find(cell):
            labels.setdefault(str(path), []).extend(names)
        elif _is_photo(cell) or line < body[-1][0]:  # Anything else below the last photo is a total or a note.
            raise LookalikeError(f"{table}, line {line}: there is no file {cell} (paths start at the table's folder)")
    return labels
