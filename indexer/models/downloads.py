"""Finds a network's files, downloading them if need be, and verifies them. Nothing else uses the network."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from indexer.digests import file_digest
from indexer.errors import LookalikeError, reason_of
from indexer.models.zoo import NETWORKS, OTHER_DIGESTS, REPLACEABLE, WEIGHTS_FILE, Network
from indexer.progress import log

_one_download_at_a_time = threading.Lock()


def model_file(network: str | Network, name: str = WEIGHTS_FILE) -> Path:
    """From the user's own file or LOOKALIKE_WEIGHTS, else from the Hugging Face cache, else downloaded."""
    if isinstance(network, str):
        network = NETWORKS[network]
    digest = network.digest if name == WEIGHTS_FILE else OTHER_DIGESTS.get((network.name, name))
    if network.file:
        return _users_file(Path(network.file), digest)
    if supplied := _supplied_file(network, name, digest):
        return supplied
    if network.repository is None:
        advice = _how_to_supply(network, name)
        raise LookalikeError(f"{network.name} has no download in a safe format: {advice} (see docs/models.md)")
    cached = _in_hub_cache(network.repository, network.revision, name)
    if cached and _has_digest(cached, digest):
        return cached
    downloaded = _download(network, name, again=cached is not None)
    if not _has_digest(downloaded, digest):
        raise LookalikeError(
            f"{name} from {network.repository} is not the expected file: run again, or {_how_to_supply(network, name)}"
        )
    return downloaded


def _has_digest(path: Path, digest: str | None) -> bool:
    return digest is None or file_digest(path) == digest


def _how_to_supply(network: Network, name: str) -> str:
    return f"put the file at $LOOKALIKE_WEIGHTS/{network.name}/{name}"


def _users_file(path: Path, digest: str | None) -> Path:
    if not path.is_file() or not _has_digest(path, digest):
        raise LookalikeError(f"the model {path} has moved or changed: give its new place with lookalike index --model")
    return path


def _supplied_file(network: Network, name: str, digest: str | None) -> Path | None:
    folder = os.environ.get("LOOKALIKE_WEIGHTS")
    if not folder:
        return None
    path = Path(folder, network.name, name)
    if not path.is_file():
        return None
    if network.name not in REPLACEABLE and not _has_digest(path, digest):
        raise LookalikeError(f"{path} is not the file published as {network.repository}: replace it with that file")
    return path


def _in_hub_cache(repository: str, revision: str | None, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for candidate in (revision, None):
        found = try_to_load_from_cache(repository, name, revision=candidate)
        if isinstance(found, str):
            return Path(found)
    return None


@contextmanager
def _private_hub() -> Iterator[None]:
    """Switches the hub's telemetry off for one download, and leaves the host program's settings as they were."""
    from unittest.mock import patch

    from huggingface_hub import constants
    from huggingface_hub.utils import logging as hub_logging

    with _one_download_at_a_time, patch.object(constants, "HF_HUB_DISABLE_TELEMETRY", True):
        verbosity = hub_logging.get_verbosity()
        hub_logging.set_verbosity_error()
        try:
            yield
        finally:
            hub_logging.set_verbosity(verbosity)


def _download(network: Network, name: str, again: bool) -> Path:
    from huggingface_hub import hf_hub_download

    assert network.repository
    log.info("Downloading %s from %s", name, network.repository)
    try:
        with _private_hub():
            return Path(hf_hub_download(network.repository, name, revision=network.revision, force_download=again))
    except Exception as error:  # The hub raises its own, its HTTP client's and the system's.
        raise LookalikeError(
            f"cannot download {network.repository} ({reason_of(error)[:80]}): "
            f"check the connection and run again, or {_how_to_supply(network, name)}"
        ) from error
