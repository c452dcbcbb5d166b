"""Reads labels from a table as people keep it, with titles, totals, and paths spelled loosely."""

import os
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.errors import LookalikeError
from indexer.progress import log
from retrieval.classify.table_files import Reading, Row, readings_of

# The layout is worked out from so many rows, and the rest is streamed.
_SAMPLE_ROWS = 300
_LABEL_HEADER = re.compile(r"(labels?|class(es)?|categor(y|ies)|tags?)([ _-]?(name|\d+))?", re.IGNORECASE)
_LABEL_SEPARATOR = re.compile("[;|]")


def _has_image_suffix(cell: str) -> bool:
    return suffix_of(cell) in IMAGE_SUFFIXES


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _FileFinder:
    """A table may spell a path with backslashes, in another letter case, with other accents or without its suffix."""

    def __init__(self, table: Path) -> None:
        self._table = table
        self._listings: dict[str, dict[str, list[str]]] = {}

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """The names in a folder, by each way to spell them."""
        if folder not in self._listings:
            names = defaultdict(list)
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                names[_folded(name)].append(name)
                if _has_image_suffix(name):
                    names[_folded(os.path.splitext(name)[0])].append(name)
            self._listings[folder] = names
        return self._listings[folder]

    def matches(self, cell: str) -> list[str]:
        exact = os.path.join(self._table.parent, os.path.expanduser(cell))
        if os.path.isfile(exact):
            return [exact]
        paths = [str(self._table.parent)]
        for part in Path(cell.replace("\\", "/")).parts:
            paths = [os.path.join(path, name) for path in paths for name in self._spellings(path, part)]
        return [path for path in paths if os.path.isfile(path)]

    def _spellings(self, folder: str, part: str) -> list[str]:
        listed = self._listing(folder).get(_folded(part), [])
        if part in listed and os.path.isdir(os.path.join(folder, part)):
            # A photo may be named like the folder beside it, but the folder's own spelling is certain.
            return [name for name in listed if name == part or _has_image_suffix(name)]
        if os.path.exists(os.path.join(folder, part)):
            return [part]
        return listed

    def is_photo(self, cell: str) -> bool:
        return _has_image_suffix(cell) or bool(cell and self.matches(cell))

    def find(self, cell: str, line: int) -> str | None:
        matches = self.matches(cell)
        if len(matches) > 1:
            names = " or ".join(sorted(map(os.path.basename, matches)))
            raise LookalikeError(f"{self._table}, line {line}: {cell} may be {names}: write the full name")
        return matches[0] if matches else None


class _Layout(NamedTuple):
    photo_column: int
    label_columns: list[int]
    # Whether a header names the label columns. If none does, a further filled column is ambiguous.
    is_headed: bool
    first_line: int
    # The titles and headers above the first photo.
    above: list[Row]


def _sample(reading: Reading) -> list[Row]:
    filled_rows = (row for row in reading.rows() if any(row.cells))
    return list(islice(filled_rows, _SAMPLE_ROWS))


def _count_labelled_photos(rows: list[Row], finder: _FileFinder) -> int:
    rows_of_several_cells = [row for row in rows if sum(map(bool, row.cells)) > 1]
    return sum(any(map(finder.is_photo, row.cells)) for row in rows_of_several_cells)


def _best_reading(table: Path, finder: _FileFinder) -> Reading:
    readings = readings_of(table)
    counts = [_count_labelled_photos(_sample(reading), finder) for reading in readings]
    if not any(counts):
        raise LookalikeError(f"{table} has no rows with an image file and a label, like cat.jpg,cat")
    sheets = [reading.sheet for reading, count in zip(readings, counts) if count and reading.sheet]
    if len(sheets) > 1:
        raise LookalikeError(f"{table} lists photos in the sheets {' and '.join(sheets)}: hide all but the one to use")
    return readings[counts.index(max(counts))]


def _photo_column(rows: list[Row], finder: _FileFinder) -> int:
    """The column that names the most files that exist, or else the most names of photos."""
    evidence: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.cells):
            evidence[column] += _has_image_suffix(cell)
            if cell and finder.matches(cell):
                evidence[column] += 2
    return evidence.most_common(1)[0][0]


def _layout(table: Path, rows: list[Row], finder: _FileFinder) -> _Layout:
    photo_column = _photo_column(rows, finder)
    body = [row for row in rows if finder.is_photo(row.cell(photo_column))]
    first_line = body[0].line
    above = [row for row in rows if row.line < first_line]
    other_columns = [column for column in range(max(len(row.cells) for row in rows)) if column != photo_column]
    filled = [column for column in other_columns if any(row.cell(column) for row in body)]
    for header in reversed(above):
        named = [column for column in other_columns if _LABEL_HEADER.fullmatch(header.cell(column))]
        if named and header.cell(photo_column):
            return _Layout(photo_column, named, True, first_line, above)
    if len(filled) != 1:
        raise _unclear_columns(table, len(filled))
    return _Layout(photo_column, filled, False, first_line, above)


def _unclear_columns(table: Path, count: int) -> LookalikeError:
    return LookalikeError(f"{table} has {count} columns beside the files: head the one to use with 'label'")


def _labels_in(row: Row, layout: _Layout) -> list[str]:
    names = []
    for column in layout.label_columns:
        names += [name.strip() for name in _LABEL_SEPARATOR.split(row.cell(column))]
    return [name for name in names if name]


def _missing_file(table: Path, row: Row, layout: _Layout) -> LookalikeError:
    cell = row.cell(layout.photo_column)
    return LookalikeError(f"{table}, line {row.line}: there is no file {cell} (paths start at the table's folder)")


def _warn_of_rows_left_out(table: Path, rows: list[Row], layout: _Layout) -> None:
    """A title or a total looks just like a row whose file is missing and has no suffix."""
    doubtful = [
        row
        for row in rows
        if row.cell(layout.photo_column)
        and _labels_in(row, layout)
        and not any(map(_LABEL_HEADER.fullmatch, row.cells))
    ]
    for row in doubtful:
        log.warning("%s, line %d is left out: there is no file %s", table, row.line, row.cell(layout.photo_column))


def read_label_table(table: Path) -> dict[str, list[str]]:
    """Labels by path. A photo with several has a row for each, or them all in one cell, parted by ; or |."""
    finder = _FileFinder(table)
    reading = _best_reading(table, finder)
    layout = _layout(table, _sample(reading), finder)
    headers = [row.cells for row in layout.above]
    labels: dict[str, list[str]] = {}
    below: list[Row] = []  # Rows since the last photo: totals and notes, unless another photo follows.
    for row in reading.rows():
        cell = row.cell(layout.photo_column)
        if row.line < layout.first_line or not cell or row.cells in headers:
            continue
        names = _labels_in(row, layout)
        if not names:
            continue
        path = finder.find(cell, row.line)
        if path is None and not _has_image_suffix(cell) and len(below) < _SAMPLE_ROWS:
            below.append(row)
            continue
        if below or path is None:
            raise _missing_file(table, below[0] if below else row, layout)
        filled_cells = sum(map(bool, row.cells))
        if filled_cells > 2 and not layout.is_headed:
            raise _unclear_columns(table, filled_cells - 1)
        known = labels.setdefault(path, [])
        known += [sys.intern(name) for name in dict.fromkeys(names) if name not in known]
    _warn_of_rows_left_out(table, layout.above + below, layout)
    if reading.code_page:
        _warn_of_guessed_letters(table, reading.code_page, labels)
    return labels


def _warn_of_guessed_letters(table: Path, code_page: str, labels: dict[str, list[str]]) -> None:
    guessed = {name for names in labels.values() for name in names if not name.isascii()}
    if guessed:
        log.warning(
            "%s is not in Unicode, and was read as %s. If %s is misspelled, save it as .xlsx or as CSV in UTF-8",
            table,
            code_page,
            min(guessed),
        )
