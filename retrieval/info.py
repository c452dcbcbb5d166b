"""Says what a collection holds."""

import os
from contextlib import suppress
from dataclasses import dataclass

from indexer.crawl import holds_images
from indexer.features.text import Text
from indexer.store import catalog, classifiers
from indexer.store.database import FORMAT
from indexer.store.store import Store
from indexer.sync.report import Problem


@dataclass(frozen=True)
class Info:
    collection: str
    images: int
    files: int
    preset: str | None
    text: bool
    roots: list[str]
    offline: list[str]
    classifiers: list[str]
    failed: list[Problem]
    damaged: list[Problem]
    bytes: int
    format: int
    # The timm model that stands in place of DINOv2.
    model: str | None
    # The names of all features that it computes.
    features: list[str]


def _bytes_under(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # A writer is at work.
                total += os.path.getsize(os.path.join(parent, name))
    return total


def info(store: Store) -> Info:
    folder = str(store.folder)
    if not store.exists:
        return Info(folder, 0, 0, None, False, [], [], [], [], [], 0, FORMAT, None, [])
    settings = store.settings()
    features = store.features_for(settings) if settings else None
    with store.reading() as connection:
        roots = sorted(catalog.known_roots(connection))
        return Info(
            collection=folder,
            images=catalog.count_pictures(connection),
            files=catalog.count_files(connection),
            preset=features.recipe.name if features else None,
            text=bool(features and features.get(Text)),
            roots=roots,
            offline=[root for root in roots if not holds_images(root) and catalog.has_files_under(connection, root)],
            classifiers=list(classifiers.descriptions(connection)),
            failed=[Problem(*row) for row in catalog.failed_files(connection)],
            damaged=[Problem(*row) for row in catalog.damaged_files(connection)],
            bytes=_bytes_under(folder),
            format=FORMAT,
            model=features.recipe.model.name if features and features.recipe.model else None,
            features=[feature.name for feature in features or ()],
        )
