"""Which way up each picture is, whatever its EXIF says. Features that depend on it see the picture upright."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.features.codec import as_blobs
from indexer.features.feature import Feature
from indexer.models.graph import Graph
from indexer.runtime.engine import Engine, Pixels

# The evidence, in logits, needed to believe that a picture lies turned by 0 to 3 quarters.
_DOUBT = np.array([0, 1.25, 1.5, 1.25])


class Tokens(NamedTuple):
    """The outputs of DINOv2's graph."""

    class_token: Array
    pooled_patches: Array
    cells: Array
    votes: Array


def _confirmed_turns(engine: Engine, network: str, squares: Pixels, votes: Array) -> Array:
    """A picture that seems to lie turned is turned back only if a second opinion, on the result, agrees."""
    turns = np.zeros(len(votes), np.int64)
    guesses = (votes - _DOUBT).argmax(axis=1)
    suspects = np.flatnonzero(guesses)
    if not len(suspects):
        return turns
    guesses = guesses[suspects]
    corrections = -guesses % 4
    graph = Graph(network, "second-opinion")
    corrected = engine.turn(engine.take(squares, suspects), corrections)
    second_votes = Tokens(*engine.run(graph, engine.resize(corrected, graph.side))).votes
    first_evidence = votes[suspects, guesses] - votes[suspects, 0]
    second_evidence = second_votes[:, 0] - second_votes[np.arange(len(suspects)), corrections]
    is_confirmed = first_evidence + second_evidence > 2 * _DOUBT[guesses]
    turns[suspects[is_confirmed]] = corrections[is_confirmed]
    return turns


@dataclass(frozen=True)
class Orientation(Feature):
    """The quarter turns, anticlockwise, that stand a picture upright. Without a transformer there are none."""

    name = "orientation"
    transformer: str | None = None

    @property
    def graphs(self) -> tuple[Graph, ...]:
        if not self.transformer:
            return ()
        return Graph(self.transformer, "tokens"), Graph(self.transformer, "second-opinion")

    @property
    def arrays(self) -> tuple[str, ...]:
        return (f"{self.transformer}.probe",) if self.transformer else ()

    def extract(self, batch: Batch) -> Sequence[bytes]:
        return as_blobs(self.turns(batch).astype(np.uint8)[:, None])

    def decode(self, blobs: Sequence[bytes]) -> Array:
        return np.frombuffer(b"".join(blobs), np.uint8).astype(np.int64)

    def turns(self, batch: Batch) -> Array:
        if not self.transformer:
            return np.zeros(len(batch), np.int64)
        if batch.stored_turns is not None:
            return batch.stored_turns
        graph = self.graphs[0]
        votes = Tokens(*batch.run(graph)).votes
        return batch.once(self, lambda: _confirmed_turns(batch.engine, graph.network, batch.squares(graph.side), votes))

    def upright(self, batch: Batch) -> Batch:
        """The same pictures, turned upright."""
        turns = self.turns(batch)
        if not turns.any():
            return batch

        def turned() -> Batch:
            facts = [
                one._replace(width=one.height, height=one.width) if quarters % 2 else one
                for one, quarters in zip(batch.facts, turns)
            ]
            return Batch(batch.engine, batch.sources, batch.engine.turn(batch.pixels, turns), facts)

        return batch.once((self, "upright"), turned)

    def upright_tokens(self, batch: Batch) -> Tokens:
        """Only the pictures that had to be turned run through DINOv2 a second time."""
        engine = batch.engine
        graph = self.graphs[0]
        turns = self.turns(batch)

        def corrected() -> Tokens:
            outputs = [output.copy() for output in batch.run(graph)]
            sideways = np.flatnonzero(turns)
            if len(sideways):
                squares = engine.turn(engine.take(batch.squares(graph.side), sideways), turns[sideways])
                for output, better in zip(outputs, engine.run(graph, squares)):
                    output[sideways] = better
            return Tokens(*outputs)

        return batch.once((self, "tokens"), corrected)


@dataclass(frozen=True)
class UprightFeature(Feature):
    """A feature of the picture as `Orientation` turns it."""

    transformer: str | None = None

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.transformer)

    def inputs(self) -> list[object]:
        return [*super().inputs(), self.orientation.key]
