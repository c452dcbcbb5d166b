"""Runs DINOv2 on each picture the right way up, whatever its EXIF says."""

import numpy as np

from indexer.arrays import Array
from indexer.features.engine import Engine, Pixels
from indexer.features.zoo import Graph

# The evidence, in logits, needed to believe that a picture lies turned by 0 to 3 quarters.
_DOUBT = np.array([0, 1.25, 1.5, 1.25])


def upright_tokens(engine: Engine, graph: Graph, pixels: Pixels) -> tuple[list[Array], Array]:
    """The graph's features and the turns that they needed. A suspect is turned only if a second glance agrees."""
    *features, votes = engine.run(graph, pixels)
    guesses = (votes - _DOUBT).argmax(axis=1)
    turns = np.zeros(len(votes), np.int64)
    if len(suspects := np.flatnonzero(guesses)):
        guess, glance = guesses[suspects], Graph(graph.network, "glance")
        turned = engine.turn(pixels[suspects], back := -guess % 4)
        second_votes = engine.run(glance, engine.resize(turned, glance.side))[-1]
        first = votes[suspects, guess] - votes[suspects, 0]
        second = second_votes[:, 0] - second_votes[np.arange(len(guess)), back]
        if len(agreed := np.flatnonzero(first + second > 2 * _DOUBT[guess])):
            turns[suspects[agreed]] = back[agreed]
            for feature, better in zip(features, engine.run(graph, turned[agreed])):
                feature[suspects[agreed]] = better
    return features, turns
