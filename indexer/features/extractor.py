"""From files to their features, on either engine. Every picture takes this route."""

import os
import threading
from collections.abc import Mapping, Sequence

import numpy as np

from indexer.decode.photo import Facts, decode
from indexer.decode.source import Source, from_bytes, read_source
from indexer.errors import LookalikeError, NonFiniteError, UnreadableError, reason_of
from indexer.features.batch import Batch
from indexer.features.jobs import Described, Failed, Job, Outcome, Task
from indexer.progress import log
from indexer.runtime.cpu import OnnxEngine
from indexer.runtime.engine import Engine, Pixels
from indexer.runtime.squares import Decoded, square

# A small box is cut from a picture decoded at this size at most.
_MAX_DECODED_SIDE = 2000


def _failure(number: int, error: Exception) -> Failed:
    """Only a fault of the file's own content is worth remembering."""
    return Failed(number, reason_of(error), transient=not isinstance(error, UnreadableError))


def _read(job: Job) -> Source:
    path = os.fsdecode(job.path)
    return read_source(path) if job.data is None else from_bytes(job.data, path)


class Extractor:
    """Many threads may call it."""

    def __init__(self, task: Task, engine: Engine, lazily: bool = False) -> None:
        """Loads the models now, so that their failure is not blamed on a photo; `lazily`, only those that run."""
        self.engine = engine
        self.features = task.features()
        self._task = task
        self._graphs = [graph for feature in self.features for graph in feature.graphs]
        self._switching = threading.Lock()
        try:
            engine.prepare_all(self._graphs, lazily)
        except engine.device_errors as error:
            self._fall_back(engine, error)

    def _fall_back(self, failed: Engine, error: Exception) -> None:
        if self._task.device == "cuda":
            raise LookalikeError(f"the GPU failed ({reason_of(error)}): close other programs, or use --device cpu")
        with self._switching:
            if self.engine is failed:
                log.warning("Going on with the CPU, since the GPU failed: %s", reason_of(error))
                engine = OnnxEngine(threads=1)
                engine.prepare_all(self._graphs)
                self.engine = engine

    def __call__(self, jobs: Mapping[int, Job]) -> list[Outcome]:
        """One outcome for each numbered job. A batch that fails is halved, until it fits or one job is to blame."""
        engine = self.engine
        recoverable: tuple[type[Exception], ...] = (NonFiniteError, UnreadableError, MemoryError, *engine.device_errors)
        try:
            return self._describe(engine, jobs)
        except recoverable as error:
            failure = error.with_traceback(None)  # The traceback would keep the batch in the device's memory.
        numbered = list(jobs.items())
        if len(numbered) > 1:
            half = len(numbered) // 2
            return self(dict(numbered[:half])) + self(dict(numbered[half:]))
        is_refused = isinstance(failure, NonFiniteError) and self._task.device == "cuda"
        if is_refused or not isinstance(failure, engine.device_errors):
            return [_failure(numbered[0][0], failure)]
        self._fall_back(engine, failure)
        return self(jobs)

    def _describe(self, engine: Engine, jobs: Mapping[int, Job]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        sources: dict[int, Source] = {}
        for number, job in jobs.items():
            try:
                sources[number] = _read(job)
            except (OSError, LookalikeError) as error:
                outcomes.append(_failure(number, error))
        pixels = None
        facts: dict[int, Facts] = {}
        if self._task.side and sources:
            pixels, results = self._decode(engine, [jobs[number] for number in sources], list(sources.values()))
            for number, result in zip(list(sources), results):
                if isinstance(result, Facts):
                    facts[number] = result
                else:
                    outcomes.append(_failure(number, result))
                    del sources[number]
        if not sources:
            return outcomes
        turns = [jobs[number].turns for number in sources]
        stored_turns = None if None in turns else np.array(turns)
        batch = Batch(engine, list(sources.values()), pixels, list(facts.values()), stored_turns)
        blobs = {feature.key: feature.extract(batch) for feature in self.features}
        for position, (number, source) in enumerate(sources.items()):
            own_blobs = {key: of_batch[position] for key, of_batch in blobs.items()}
            outcomes.append(Described(number, source.digest, source.size, facts.get(number), own_blobs))
        return outcomes

    def _decode(self, engine: Engine, jobs: Sequence[Job], sources: Sequence[Source]) -> tuple[Pixels, list[Decoded]]:
        side = self._task.side
        if all(job.box is None for job in jobs):
            return engine.load(sources, side)
        crops = [_cropped(source, job.box or (0, 0, 1, 1), side) for job, source in zip(jobs, sources)]
        return engine.put(np.stack([pixels for pixels, _ in crops])), [facts for _, facts in crops]


def _cropped(source: Source, box: tuple[float, float, float, float], side: int) -> tuple[Pixels, Facts]:
    """The box as a square, with the facts that it would have as a picture of its own."""
    left, top, right, bottom = box
    shorter_share = min(right - left, bottom - top)
    image, facts = decode(source, min(int(side / shorter_share), _MAX_DECODED_SIDE))
    width = max(1, round(facts.width * (right - left)))
    height = max(1, round(facts.height * (bottom - top)))
    return square(image, side, box), facts._replace(width=width, height=height)
