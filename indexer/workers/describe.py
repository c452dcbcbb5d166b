"""From paths to outcomes: the work that local and Ray workers share."""

import os
import warnings
from collections.abc import Sequence

from indexer.decode.photo import Facts
from indexer.decode.source import read_source
from indexer.errors import LookalikeError, MissingExtraError, reason_of
from indexer.features.engine import Engine
from indexer.features.extractor import Extractor, Parts
from indexer.workers.messages import Described, Failed, Outcome, Task


class Describer:
    def __init__(self, task: Task, engine: Engine) -> None:
        warnings.filterwarnings("ignore", module="PIL")
        self.task = task
        self.extractor = Extractor(task.recipe, engine)
        self.extractor.prepare(task.describe, task.text)

    def __call__(self, paths: Sequence[bytes]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        sources = {}
        for path in paths:
            try:
                sources[path] = read_source(os.fsdecode(path))
            except (OSError, LookalikeError) as error:
                outcomes.append(Failed(path, reason_of(error), passing=isinstance(error, OSError)))
        pixels, results = self.extractor.engine.load(list(sources.values()), self.extractor.side)
        readable: dict[bytes, Facts] = {}
        for path, result in zip(sources, results):
            if isinstance(result, Facts):
                readable[path] = result
            else:
                outcomes.append(Failed(path, str(result), passing=isinstance(result, MissingExtraError)))
        if not readable:
            return outcomes
        facts = list(readable.values())
        pictures: list[Parts] = self.extractor.describe(pixels, facts) if self.task.describe else [{} for _ in facts]
        if self.task.text:
            for parts, embedding in zip(pictures, self.extractor.embed(pixels)):
                parts["text"] = embedding
        for path, fact, parts in zip(readable, facts, pictures):
            outcomes.append(Described(path, sources[path].digest, sources[path].size, *fact, parts))
        return outcomes
