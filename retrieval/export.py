"""Vectors for other programs: written as files that numpy and pandas read, or handed over as an array.

They are unprojected, so each depends on its picture and the preset alone, and stays comparable with later ones.
"""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np

from indexer.arrays import Array, batched
from indexer.errors import LookalikeError
from indexer.features.feature import Space
from indexer.features.pooling import Pooling
from indexer.features.text import Text, embed_text
from indexer.locations import StrPath
from indexer.progress import log, progress_bar
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.images import ImageInput
from retrieval.outputs import open_output
from retrieval.pictures import Picture, picture_files

_FILES = ("vectors.npy", "photos.csv", "photos.jsonl", "vectors.json")
_COLUMNS = ("row", "id", "path", "name", "width", "height", "size", "taken", "digest")


def spreadsheet_safe(cell: object) -> object:
    """A leading apostrophe keeps text from being run as a formula."""
    is_formula = isinstance(cell, str) and (cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if is_formula else cell


def export(store: Store, folder: StrPath, feature: str | Pooling | None) -> int:
    """One row a file, in vectors.npy, photos.csv and photos.jsonl alike."""
    features = store.features()
    space = features.space(feature)
    with store.reading() as view, ExitStack() as stack:
        ids = stored.pictures_with(view, *space.features)
        lacking = catalog.count_pictures(view) - len(ids)
        if not ids:
            raise LookalikeError(f"no photo has {space.name} features yet: run lookalike index")
        if lacking:
            log.warning("%d photos are left out, since they lack %s features: run lookalike index", lacking, space.name)
        vectors, table, lines, summary = [
            stack.enter_context(open_output(store, os.path.join(folder, name))) for name in _FILES
        ]
        files = picture_files(view, ids)
        rows = sum(map(len, files.values()))
        width = _write_vectors(vectors, _rows_of_files(view, space, ids, files), rows)
        _write_tables(table, lines, _records(view, ids, files))
        about = {"preset": features.recipe.name, "feature": space.name, "space": space.key, "shape": [rows, width]}
        summary.write(json.dumps(about, indent=1).encode() + b"\n")
    return rows


def _rows_of_files(view: Transaction, space: Space, ids: list[int], files: dict[int, list[Picture]]) -> Iterator[Array]:
    for block, blobs in stored.scan(view, space.features, space.block, ids):
        copies = [len(files[picture]) for picture in block.tolist()]
        yield space.vectors(*blobs).repeat(copies, axis=0)


def _write_vectors(file: BinaryIO, blocks: Iterator[Array], rows: int) -> int:
    """Returns their width."""
    width = 0
    for block in blocks:
        if not width:
            width = block.shape[1]
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, width)})
        file.write(block.astype("<f4").tobytes())
    return width


def _records(view: Transaction, ids: list[int], files: dict[int, list[Picture]]) -> Iterator[tuple[object, ...]]:
    """The cells of each file, after its row number."""
    for block in batched(ids, 4096):
        pictures = catalog.picture_rows(view, block)
        for picture in block:
            digest = pictures[picture].digest.hex()
            for file in files[picture]:
                name = os.path.basename(file.path)
                yield picture, file.path, name, file.width, file.height, file.size, file.taken, digest


def _write_tables(table: BinaryIO, lines: BinaryIO, records: Iterator[tuple[object, ...]]) -> None:
    # The byte-order mark makes spreadsheets read UTF-8; pandas skips it.
    with io.TextIOWrapper(table, "utf-8-sig", errors="backslashreplace", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(_COLUMNS)
        for row, record in enumerate(records):
            cells = (row, *record)
            writer.writerow(map(spreadsheet_safe, cells))
            lines.write(json.dumps(dict(zip(_COLUMNS, cells))).encode() + b"\n")


def embed(
    store: Store,
    describer: Describer,
    images: Sequence[ImageInput],
    texts: Sequence[str],
    feature: str | Pooling | None,
) -> Array:
    """A row for each image, then one for each text."""
    if not images and not texts:
        raise LookalikeError("give an image or a text to embed")
    if texts and feature not in (None, Text.name):
        raise LookalikeError(f"texts have no {feature} vectors: leave out the feature, or name 'text'")
    is_text_space = texts or feature == Text.name
    space = Text().spaces()[0] if is_text_space else store.features_or_default().space(feature)
    blocks = list(_embed_images(describer, images, space))
    blocks += [embed_text(describer.engine, text) for text in texts]
    return np.vstack(blocks).astype(np.float32, copy=False)


def _embed_images(describer: Describer, images: Sequence[ImageInput], space: Space) -> Iterator[Array]:
    """An image that cannot be read is an error, since leaving it out would shift the rows."""
    with progress_bar("Embedding", len(images)) as advance:
        for outcomes in batched(describer.describe_many(images, space.features), space.block):
            blobs: list[list[bytes]] = [[] for _ in space.features]
            for outcome in outcomes:
                if isinstance(outcome, LookalikeError):
                    raise outcome
                for of_feature, feature in zip(blobs, space.features):
                    of_feature.append(outcome[feature])
            yield space.vectors(*blobs)
            advance(len(outcomes))
