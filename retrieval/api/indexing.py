"""Which photos a collection holds, and whether it is sound."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from indexer.locations import StrPath
from indexer.presets import Recipe
from retrieval.api.base import Base, Paths, canonical_paths, listed_paths

if TYPE_CHECKING:
    from indexer.sync.report import IndexReport
    from retrieval.check import CheckReport
    from retrieval.info import Info


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _optional_features(with_text: bool, with_features: str | Sequence[str]) -> list[str]:
    return _as_list(with_features) + (["text"] if with_text else [])


class IndexingMethods(Base):
    def index(
        self,
        *paths: Paths,
        preset: str | Recipe | None = None,
        model: StrPath | None = None,
        with_text: bool = False,
        with_features: str | Sequence[str] = (),
        exclude: Sequence[str] | None = None,
        ray: str | None = None,
    ) -> "IndexReport":
        """Adds folders or files and brings them up to date. With no path, refreshes every known folder.

        `model` is a timm model, by name or file, to use in place of DINOv2. `with_features` names "text" or "ocr".
        """
        from indexer.sync.extraction import Hardware
        from indexer.sync.indexing import IndexOptions, index

        patterns = None if exclude is None else _as_list(exclude)
        options = IndexOptions(preset, model, _optional_features(with_text, with_features), patterns, nested_roots=True)
        return index(self._store, canonical_paths(paths), options, Hardware(self.device, ray))

    def ensure_indexed(
        self,
        *paths: Paths,
        preset: str | Recipe | None = None,
        model: StrPath | None = None,
        with_text: bool = False,
        with_features: str | Sequence[str] = (),
    ) -> "IndexReport":
        """Like `index`, but a path inside a known folder does not become a folder of its own."""
        from indexer.sync.extraction import Hardware
        from indexer.sync.indexing import IndexOptions, index

        options = IndexOptions(preset, model, _optional_features(with_text, with_features))
        return index(self._store, canonical_paths(paths), options, Hardware(self.device))

    def remove(self, *paths: Paths) -> int:
        """Forgets files or folders at once, and returns the number of files. No photo is touched."""
        from indexer.sync.indexing import remove

        return remove(self._store, listed_paths(paths))

    def convert(self, preset: str | Recipe, *, model: StrPath | None = None, ray: str | None = None) -> int:
        """Changes the preset or model, and retrains outdated classifiers. Returns the number of pictures described."""
        from indexer.sync.extraction import Hardware
        from indexer.sync.indexing import convert
        from retrieval.classify.training import retrain_outdated

        converted = convert(self._store, preset, model, Hardware(self.device, ray))
        retrain_outdated(self._store, self.device)
        return converted

    def info(self) -> "Info":
        from retrieval.info import info

        return info(self._store)

    def check(self) -> "CheckReport":
        """Verifies every stored byte, and repairs what can be derived again."""
        from retrieval.check import check

        return check(self._store, self.device)
