"""A user's table of what should be found."""

import csv
from collections.abc import Iterator
from pathlib import Path

from indexer.errors import LookalikeError
from indexer.locations import canonical


def table_rows(table: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """For each row that is not blank: where it stands, for messages, and its cells in the given columns."""
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = [name.strip().lower() for name in next(reader, [])]
            if not set(columns) <= set(header):
                raise LookalikeError(f"{table} must start with the line {','.join(columns)}")
            for row in reader:
                cells = dict(zip(header, map(str.strip, row)))
                if any(cells.values()):
                    yield f"{table}, line {reader.line_num}", [cells.get(column, "") for column in columns]
    except (UnicodeDecodeError, csv.Error) as error:
        raise LookalikeError(f"cannot read {table} ({error}): save it as CSV in UTF-8") from error


def named_file(name: str, folders: list[Path], where: str) -> str:
    """The file of that name in the first of the folders that has one."""
    for folder in folders:
        path = folder / name.replace("\\", "/")
        if path.is_file():
            return canonical(path)
    raise LookalikeError(f"{where}: there is no file {name!r}")
