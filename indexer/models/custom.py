"""A user's choice of timm model, by its name on the hub or from a local file."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from indexer.digests import file_digest
from indexer.errors import LookalikeError, reason_of
from indexer.locations import StrPath
from indexer.models.downloads import model_file
from indexer.models.zoo import WEIGHTS_FILE, Network
from indexer.processes import run_helper

_HUB_PREFIXES = ("hf-hub:", "hf_hub:", "timm/")
_FILE_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt")


class _Preprocessing(msgspec.Struct):
    tag: str | None = None
    input_size: tuple[int, int, int] | None = None


class _Config(msgspec.Struct):
    """What is needed of the config.json that timm saves beside its weights."""

    architecture: str
    pretrained_cfg: _Preprocessing = msgspec.field(default_factory=_Preprocessing)


def find_model(choice: StrPath, known: Network | None = None) -> Network:
    """Pins the model by the digest of its weights. `known` is returned if it is the same, which saves seconds."""
    text = os.path.expanduser(choice)
    if text.endswith(_FILE_SUFFIXES) or os.path.isabs(text) or os.path.isfile(os.path.join(text, WEIGHTS_FILE)):
        return _from_file(Path(text).absolute(), known)
    for prefix in _HUB_PREFIXES:
        text = text.removeprefix(prefix)
    if known and not known.file and text in (known.name, known.architecture):
        return known
    return _from_timm(text) if "/" not in text else _from_repository(text)


def _look_up(name: str) -> Network:
    return msgspec.json.decode(run_helper("indexer.models.timm_names", name), type=Network)


def _from_timm(name: str) -> Network:
    network = _look_up(name)
    if not network.repository:
        raise LookalikeError(f"timm has no weights of {name} on the hub: give --model a .safetensors file")
    return _pinned(network)


def _from_repository(repository: str) -> Network:
    configured = _from_config(model_file(Network(repository, repository), "config.json"))
    return _pinned(replace(configured, name=repository, repository=repository))


def _pinned(network: Network) -> Network:
    weights = model_file(network)
    is_in_hub_cache = weights.parent.parent.name == "snapshots"
    return replace(network, digest=file_digest(weights), revision=weights.parent.name if is_in_hub_cache else None)


def _from_config(path: Path) -> Network:
    try:
        config = msgspec.json.decode(path.read_bytes(), type=_Config)
    except msgspec.MsgspecError as error:
        raise LookalikeError(f"{path} does not describe a timm model: {reason_of(error)}") from error
    tag, size = config.pretrained_cfg.tag, config.pretrained_cfg.input_size
    network = _look_up(f"{config.architecture}.{tag}" if tag else config.architecture)
    return replace(network, side=max(size[1:])) if size else network


def _from_file(path: Path, known: Network | None) -> Network:
    if path.is_dir():
        path /= WEIGHTS_FILE
    if not path.is_file():
        raise LookalikeError(f"there is no model file {path}")
    if path.suffix != ".safetensors":
        raise LookalikeError(f"{path} may hold code, and is not opened: save the weights as .safetensors")
    digest = file_digest(path)
    if known and known.digest == digest:
        return replace(known, name=str(path), file=str(path))
    config = path.with_name("config.json")
    network = _from_config(config) if config.exists() else _named_by_file(path)
    return replace(network, name=str(path), file=str(path), repository=None, digest=digest)


def _named_by_file(path: Path) -> Network:
    try:
        return _look_up(path.stem)
    except LookalikeError as error:
        raise LookalikeError(
            f"cannot tell which model {path} is: put timm's config.json beside it, "
            "or name it after its architecture, as in resnet18.safetensors"
        ) from error
