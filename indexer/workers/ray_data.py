"""The same work on a Ray cluster. Every node must see the photos at the same paths; only the driver writes."""

import logging
import os
import warnings
from collections.abc import Generator, Sequence
from typing import Any
from unittest.mock import patch

import msgspec

from indexer.errors import LookalikeError, reason_of, require_extra
from indexer.features.jobs import Job, Outcome, Task

_QUIET_AND_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
_RESTARTS = 8


class _Actor:
    def __init__(self, task: bytes) -> None:
        from indexer.features.extractor import Extractor
        from indexer.runtime.engine import open_engine

        decoded = msgspec.msgpack.decode(task, type=Task)
        warnings.filterwarnings("ignore", module="PIL")
        self._extractor = Extractor(decoded, open_engine(decoded.device, threads=1))

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        import pyarrow

        jobs = dict(msgspec.json.decode(item, type=tuple[int, Job]) for item in batch["item"])
        outcomes = self._extractor(jobs)
        return pyarrow.table({"outcomes": [msgspec.msgpack.encode(outcomes)]})


def _connect(address: str) -> None:
    import ray

    local = {"include_dashboard": False, "object_store_memory": 256 << 20} if address == "local" else {}
    # Even without a dashboard and with usage reporting off, Ray's API server asks cloud metadata addresses where it
    # runs. No setting stops that, and nothing here needs the server.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)


def describe_on_ray(address: str, task: Task, jobs: Sequence[Job]) -> Generator[list[Outcome], None, None]:
    require_extra("ray", "ray", "--ray")
    os.environ.update(_QUIET_AND_PRIVATE)
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On every system, this keeps Ray on loopback.
    import ray
    import ray.data

    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    is_ours = not ray.is_initialized()
    try:
        if is_ours:
            _connect(address)
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        resources = ray.cluster_resources()
        gpus = 0 if task.device == "cpu" else int(resources.get("GPU", 0))
        if task.device == "cuda" and not gpus:
            raise LookalikeError("the Ray cluster has no GPU: use --device cpu")
        batch = 128 if gpus else 16
        blocks = -(-len(jobs) // batch)
        items = [msgspec.json.encode(numbered).decode() for numbered in enumerate(jobs)]
        dataset = ray.data.from_items(items, override_num_blocks=blocks)
        described = dataset.map_batches(
            _Actor,
            fn_constructor_args=[
                msgspec.msgpack.encode(msgspec.structs.replace(task, device="cuda" if gpus else "cpu"))
            ],
            batch_size=batch,
            compute=ray.data.ActorPoolStrategy(size=min(4 * gpus or int(resources["CPU"]), blocks)),
            num_cpus=1,
            num_gpus=0.25 if gpus else 0,
            max_restarts=-1,
            max_task_retries=_RESTARTS,
        )
        for row in described.iter_rows():
            yield msgspec.msgpack.decode(row["outcomes"], type=list[Outcome])
    except (ray.exceptions.RayError, ConnectionError, ValueError) as error:
        cause = reason_of(error.__cause__ or error)
        raise LookalikeError(f"Ray at {address} failed ({cause}); finished photos are kept, so run again") from error
    finally:
        if is_ours:
            ray.shutdown()
