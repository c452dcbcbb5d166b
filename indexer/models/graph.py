"""Names one use of a network. It imports no torch; `graphs.py` defines each kind."""

from typing import NamedTuple

from indexer.digests import short_digest
from indexer.models.learned import learned_digest
from indexer.models.zoo import NETWORKS, Network

# DINOv2 patches are averaged into this many cells a side.
PATCH_GRID = 8
# Res3d has this many cells a side, and each gets a local descriptor.
LOCAL_GRID = 28
# A quarter of the patches is enough for a second opinion on which way is up.
SECOND_OPINION_SIDE = 112


class Kind(NamedTuple):
    # Raised whenever the module or its quantisation changes, so that it is exported again.
    version: int = 1
    # The shipped arrays that are built into it, by the start of their names.
    arrays: tuple[str, ...] = ()


KINDS = {
    "summary": Kind(2, arrays=("res5c.axes", "res4f.axes", "local", "{network}.ranges")),
    "tokens": Kind(2, arrays=("{network}.patches", "{network}.probe")),
    "second-opinion": Kind(2, arrays=("{network}.patches", "{network}.probe")),
    "maps": Kind(arrays=("{network}.ranges",)),
    "layers": Kind(arrays=("{network}.ranges",)),
    "boxes": Kind(arrays=("{network}.ranges",)),
    "image": Kind(2),
    "text": Kind(2),
    "embedding": Kind(),
}


class Graph(NamedTuple):
    network: str
    kind: str
    # A user's model, which the zoo does not list.
    custom: Network | None = None

    @property
    def weights(self) -> Network:
        return self.custom or NETWORKS[self.network]

    @property
    def side(self) -> int:
        return SECOND_OPINION_SIDE if self.kind == "second-opinion" else self.weights.side

    @property
    def weights_key(self) -> tuple[str, str | None, int]:
        """What tells these weights from others, wherever they came from."""
        return self.network, self.weights.digest, self.side

    @property
    def key(self) -> str:
        """Names its exported file."""
        kind = KINDS[self.kind]
        arrays = [learned_digest(name.format(network=self.network)) for name in kind.arrays]
        return f"{self.network}-{self.kind}-{short_digest(kind.version, self.weights_key, arrays)}"
