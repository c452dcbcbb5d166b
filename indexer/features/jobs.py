"""What is asked of an extractor, and what comes back. These cross between processes as MessagePack."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import msgspec

from indexer.decode.photo import Facts
from indexer.features.feature import Feature


class FeatureName(msgspec.Struct, frozen=True):
    """Enough for another process to make the same feature."""

    module: str
    kind: str
    settings: dict[str, Any]


class Task(msgspec.Struct, frozen=True):
    """What to compute for every file of a run."""

    names: list[FeatureName]
    # Of the decoded squares; 0 if no feature needs them.
    side: int
    device: str = "auto"

    @classmethod
    def of(cls, features: Sequence[Feature], side: int, device: str) -> "Task":
        names = [FeatureName(type(one).__module__, type(one).__name__, msgspec.to_builtins(one)) for one in features]
        needed = max((feature.side for feature in features), default=0)
        return cls(names, needed and max(side, needed), device)

    def features(self) -> list[Feature]:
        return [msgspec.convert(name.settings, getattr(import_module(name.module), name.kind)) for name in self.names]


class Job(msgspec.Struct, frozen=True):
    # The file's path, as the system's bytes. With `data` it is only a name.
    path: bytes
    data: bytes | None = None
    # Only this part of the picture, as fractions [left, top, right, bottom].
    box: tuple[float, float, float, float] | None = None
    # The picture's stored orientation, which new features must share.
    turns: int | None = None
    # The file's size, if known. A large file may take longer before it counts as stalled.
    size: int = 0


class Described(msgspec.Struct, tag=True):
    # The job's position in its run.
    number: int
    digest: bytes
    size: int
    # None if the picture was not decoded.
    facts: Facts | None
    # By the key of each feature.
    blobs: dict[str, bytes]


class Failed(msgspec.Struct, tag=True):
    number: int
    reason: str
    # The fault may pass without the file changing: a network drive's hiccup, a missing extra, too little memory.
    transient: bool = False


Outcome = Described | Failed
