"""The pretrained networks by name, and their weights."""

import os
from pathlib import Path
from typing import NamedTuple

from indexer.errors import LookalikeError, reason_of
from indexer.progress import log

# DINOv2 patches are averaged into this many cells a side.
PATCH_GRID = 8
# A quarter of the patches is enough for a second opinion on which way is up.
GLANCE_SIDE = 112


class Network(NamedTuple):
    repository: str | None
    side: int = 224
    # XXH3-128 of the weights that the shipped probes, axes and ranges were measured with.
    digest: str | None = None


NETWORKS = {
    "resnet18": Network("timm/resnet18.a1_in1k"),
    "resnet50": Network("timm/resnet50.tv_in1k", digest="7cae3141d1b898392c049d450d3d9727"),
    "resnet152": Network("timm/resnet152.tv_in1k"),
    "vgg16": Network("timm/vgg16.tv_in1k", digest="02f0a64f0161a9b6c572ac9a28c6ec79"),
    "alexnet": Network(None),
    "dinov2-small": Network("timm/vit_small_patch14_reg4_dinov2.lvd142m", digest="28456549493b620fcb8652a6a795f589"),
    "dinov2-base": Network("timm/vit_base_patch14_dinov2.lvd142m", 336, digest="17b74aa96047d60b501b4f4034c46b1e"),
    "siglip": Network("google/siglip-base-patch16-224", digest="49c15b22d3f5427af15fb2fea7c40d19"),
}


class Graph(NamedTuple):
    """One use of a network; `graphs.py` defines each kind."""

    network: str
    kind: str

    @property
    def side(self) -> int:
        return GLANCE_SIDE if self.kind == "glance" else NETWORKS[self.network].side


def model_file(network: str, name: str = "model.safetensors") -> Path:
    """From the folder that LOOKALIKE_WEIGHTS names, else from the Hugging Face cache, else downloaded."""
    repository, _, digest = NETWORKS[network]
    own = Path(os.environ.get("LOOKALIKE_WEIGHTS", ""), network, name)
    if os.environ.get("LOOKALIKE_WEIGHTS") and own.is_file():
        from indexer.decode.source import read_source

        if digest and name == "model.safetensors" and read_source(str(own)).digest.hex() != digest:
            raise LookalikeError(f"{own} is not the file published as {repository}: replace it with that file")
        return own
    by_hand = f"put the file at $LOOKALIKE_WEIGHTS/{network}/{name}"
    if repository is None:
        raise LookalikeError(f"{network} has no download in a safe format: {by_hand} (see docs/models.md)")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import logging as hub_logging

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    log.info("Downloading %s from %s", name, repository)
    hub_logging.set_verbosity_error()
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # The hub raises its own, its HTTP client's and the system's.
        raise LookalikeError(
            f"cannot download {repository} ({reason_of(error)[:80]}): check the connection and run again, or {by_hand}"
        ) from error
