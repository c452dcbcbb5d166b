"""The rows of a CSV file or an Excel workbook, one at a time."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import chardet
import openpyxl

from indexer.errors import LookalikeError, reason_of

MAX_TABLE_BYTES = 200 << 20
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_SEPARATORS = ",;\t|"
# A few labels are too little text to tell two Latin code pages apart, so there is one for each script.
_CODE_PAGES = ("cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Reading(NamedTuple):
    """One way to read a file: a sheet of a workbook, or a text with one of the separators."""

    rows: Callable[[], Iterator[Row]]
    sheet: str | None = None
    # Set where the text is not Unicode, so that its letters are a guess.
    code_page: str | None = None


def readings_of(table: Path) -> list[Reading]:
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise LookalikeError(f"{table} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB")
    if table.suffix.lower() in _WORKBOOK_SUFFIXES:
        return _workbook_readings(table)
    return _text_readings(table)


def _text_readings(table: Path) -> list[Reading]:
    data = table.read_bytes()
    detected = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    encoding = detected["encoding"]
    if encoding is None:
        raise LookalikeError(f"{table} is not a table that can be read: save it as .xlsx or as CSV in UTF-8")
    code_page = None if encoding in _UNICODE else encoding
    return [Reading(partial(_text_rows, table, data, encoding, one), code_page=code_page) for one in _SEPARATORS]


def _text_rows(table: Path, data: bytes, encoding: str, separator: str) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(reader.line_num, [cell.strip() for cell in cells])
    except (csv.Error, UnicodeError) as error:
        raise LookalikeError(f"{table} is not a readable table ({error}): save it as CSV in UTF-8") from error


def _open_workbook(table: Path) -> openpyxl.Workbook:
    try:
        return openpyxl.load_workbook(table, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise _damaged_workbook(table, error) from error


def _damaged_workbook(table: Path, error: Exception) -> LookalikeError:
    return LookalikeError(f"{table} is not a readable workbook ({reason_of(error)}): save it again, with no password")


def _workbook_readings(table: Path) -> list[Reading]:
    with closing(_open_workbook(table)) as workbook:
        names = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    return [Reading(partial(_sheet_rows, table, name), sheet=name) for name in names]


def _sheet_rows(table: Path, name: str) -> Iterator[Row]:
    with closing(_open_workbook(table)) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        try:
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                yield Row(line, [_cell_text(value) for value in values])
        except (BadZipFile, IndexError, ValueError, SyntaxError) as error:
            raise _damaged_workbook(table, error) from error


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()
