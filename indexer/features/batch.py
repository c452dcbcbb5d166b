"""Some pictures on their way through the networks. Features share its resized squares and its network passes."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from indexer.arrays import Array
from indexer.decode.photo import Facts
from indexer.decode.source import Source
from indexer.models.graph import Graph
from indexer.runtime.engine import Engine, Pixels

T = TypeVar("T")


class Batch:
    def __init__(
        self,
        engine: Engine,
        sources: Sequence[Source],
        pixels: Pixels,
        facts: Sequence[Facts],
        stored_turns: Array | None = None,
    ) -> None:
        """`pixels` and `facts` are empty if no feature needs the pictures decoded."""
        self.engine = engine
        self.sources = sources
        self.pixels = pixels
        self.facts = facts
        # How the pictures were turned when their other features were computed.
        self.stored_turns = stored_turns
        self._results: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.sources)

    def once(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Computes something for the first feature that asks, and keeps it for the others."""
        if name not in self._results:
            self._results[name] = compute()
        return self._results[name]

    def squares(self, side: int) -> Pixels:
        """The pictures as their files show them, squeezed into squares."""
        return self.once(("squares", side), lambda: self.engine.resize(self.pixels, side))

    def run(self, graph: Graph) -> list[Array]:
        """The graph's outputs for these squares."""
        return self.once(graph, lambda: self.engine.run(graph, self.squares(graph.side)))
