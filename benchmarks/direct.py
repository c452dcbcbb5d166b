"""Runs extraction in this process, on an engine of one's choice."""

import os
from collections.abc import Sequence
from pathlib import Path

from indexer.features.extractor import Extractor
from indexer.features.feature import Feature
from indexer.features.jobs import Described, Job, Task
from indexer.runtime.engine import Engine


def jobs_for(images: Sequence[str | Path | bytes]) -> dict[int, Job]:
    jobs = [Job(b"-", image) if isinstance(image, bytes) else Job(os.fsencode(image)) for image in images]
    return dict(enumerate(jobs))


def extracted(
    features: Sequence[Feature], engine: Engine, images: Sequence[str | Path | bytes]
) -> dict[str, list[bytes]]:
    """Each feature's blobs by its name, for files or their bytes. The engine is never replaced by another."""
    outcomes = Extractor(Task.of(features, 0, "cuda"), engine)(jobs_for(images))
    described = sorted((one for one in outcomes if isinstance(one, Described)), key=lambda one: one.number)
    assert len(described) == len(images), outcomes
    return {feature.name: [one.blobs[feature.key] for one in described] for feature in features}
