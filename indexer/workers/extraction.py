"""The one route from files to features, for indexing, queries and classifying alike."""

from collections.abc import Generator, Sequence
from contextlib import closing

from indexer.decode.source import Source
from indexer.errors import NonFiniteError
from indexer.features.batch import Batch
from indexer.features.feature import Feature
from indexer.features.jobs import Described, Failed, Job, Outcome, Task
from indexer.features.squares import Squares
from indexer.runtime.cpu import OnnxEngine
from indexer.workers.pool import WorkerPool


def _is_built_in(feature: Feature) -> bool:
    """A worker cannot make the others, which may come from a notebook and hold anything."""
    return type(feature).__module__.startswith("indexer.")


def extract(
    features: Sequence[Feature],
    jobs: Sequence[Job],
    side: int = 0,
    device: str = "auto",
    workers: WorkerPool | str | None = None,
) -> Generator[list[Outcome], None, None]:
    """Yields outcomes in any order, and an empty list now and then.

    `side` is the least size at which to decode. `workers` is a pool to use and keep, or the address of a Ray cluster.
    """
    if not jobs:
        return
    own = [feature for feature in features if not _is_built_in(feature)]
    sent = [feature for feature in features if _is_built_in(feature)]
    if not own:
        yield from _in_workers(Task.of(sent, side, device), jobs, workers)
        return
    squares = Squares(max(feature.side for feature in own))
    engine = OnnxEngine(threads=1)
    with closing(_in_workers(Task.of([*sent, squares], side, device), jobs, workers)) as batches:
        for outcomes in batches:
            yield [
                _with_own_features(outcome, own, squares, engine) if isinstance(outcome, Described) else outcome
                for outcome in outcomes
            ]


def _in_workers(
    task: Task, jobs: Sequence[Job], workers: WorkerPool | str | None
) -> Generator[list[Outcome], None, None]:
    if isinstance(workers, str):
        from indexer.workers.ray_data import describe_on_ray

        yield from describe_on_ray(workers, task, jobs)
    elif workers:
        yield from workers.describe(task, jobs)
    else:
        with closing(WorkerPool()) as pool:
            yield from pool.describe(task, jobs)


def _with_own_features(outcome: Described, own: Sequence[Feature], squares: Squares, engine: OnnxEngine) -> Outcome:
    """The user's code runs here, on pixels that a worker has decoded."""
    assert outcome.facts
    pixels = squares.decode([outcome.blobs.pop(squares.key)])
    batch = Batch(engine, [Source("", outcome.digest, outcome.size, None)], pixels, [outcome.facts])
    for feature in own:
        try:
            (outcome.blobs[feature.key],) = feature.extract(batch)
        except NonFiniteError:
            return Failed(outcome.number, f"its {feature.name} features are not finite numbers", transient=True)
    return outcome


def in_order(batches: Generator[list[Outcome], None, None]) -> Generator[Outcome, None, None]:
    """The outcomes one by one, in the order of their jobs."""
    early: dict[int, Outcome] = {}
    expected = 0
    with closing(batches):
        for outcomes in batches:
            early.update((outcome.number, outcome) for outcome in outcomes)
            while expected in early:
                yield early.pop(expected)
                expected += 1
