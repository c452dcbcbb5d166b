"""Writes vectors and metadata in forms that numpy and pandas read directly."""

import csv
import json
import os
from contextlib import ExitStack

import numpy as np

from indexer.arrays import batched
from indexer.features.pooling import Pooling
from indexer.locations import StrPath
from indexer.store import catalog
from indexer.store.store import Store
from retrieval.outputs import output_folder

_COLUMNS = ("row", "id", "path", "name", "width", "height", "size", "taken", "digest")


def spreadsheet_safe(cell: object) -> object:
    """A leading apostrophe keeps text from being run as a formula."""
    is_formula = isinstance(cell, str) and (cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if is_formula else cell


def export(store: Store, folder: StrPath, feature: str | Pooling | None) -> int:
    """One row a file, in vectors.npy, photos.csv and photos.jsonl alike."""
    index = store.indexes.open(store.features().space(feature))
    target = output_folder(store, folder)
    with store.reading() as connection, ExitStack() as stack:
        paths = catalog.paths_of(connection, index.ids.tolist())
        entries = [
            (at, picture, path) for at, picture in enumerate(index.ids.tolist()) for path in paths.get(picture, ())
        ]
        vectors = stack.enter_context((target / "vectors.npy").open("wb"))
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(entries), index.width)}
        np.lib.format.write_array_header_1_0(vectors, header)
        lines = stack.enter_context((target / "photos.jsonl").open("w", encoding="ascii"))
        # The mark makes spreadsheets read UTF-8; pandas skips it.
        sheet = (target / "photos.csv").open("w", encoding="utf-8-sig", errors="backslashreplace", newline="")
        table = csv.writer(stack.enter_context(sheet))
        table.writerow(_COLUMNS)
        for batch in batched(enumerate(entries), 4096):
            vectors.write(index.vectors(np.array([at for _, (at, _, _) in batch])).astype("<f4").tobytes())
            facts = catalog.picture_rows(connection, {picture for _, (_, picture, _) in batch})
            for row, (_, picture, path) in batch:
                one, name = facts[picture], os.path.basename(path)
                cells = (row, picture, path, name, one.width, one.height, one.size, one.taken, one.digest.hex())
                table.writerow(map(spreadsheet_safe, cells))
                lines.write(json.dumps(dict(zip(_COLUMNS, cells))) + "\n")
    return len(entries)
