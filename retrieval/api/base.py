"""What the methods of every area share."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from indexer.choices import DEVICES, check_choice
from indexer.errors import LookalikeError
from indexer.features.feature import Feature
from indexer.locations import StrPath, canonical, default_collection
from indexer.store.store import Store
from retrieval.describer import Describer

Paths = StrPath | Iterable[StrPath]


def listed_paths(groups: Iterable[Paths]) -> list[StrPath]:
    paths = [path for group in groups for path in ([group] if isinstance(group, str | os.PathLike) else group)]
    if "" in paths:
        raise LookalikeError("a path is empty: write . for the current folder")
    return paths


def canonical_paths(groups: Iterable[Paths]) -> list[str]:
    return [canonical(path) for path in listed_paths(groups)]


class Base:
    def __init__(self, path: StrPath | None = None, *, device: str = "auto", features: Sequence[Feature] = ()) -> None:
        """`features` are your own, which are computed and searched beside those of the preset."""
        check_choice("device", device, DEVICES)
        self.path = Path(path or default_collection()).expanduser().absolute()
        self.device = device
        self._store = Store(self.path, features)
        self._describer = Describer(self._store, device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees its files and its worker process. It opens again if it is used again."""
        self._describer.close()
        self._store.close()
