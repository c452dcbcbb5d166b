"""The one ResNet-50 pass that several features share."""

from typing import NamedTuple

from indexer.arrays import Array
from indexer.features.batch import Batch
from indexer.models.graph import Graph

SUMMARY = Graph("resnet50", "summary")


class Summary(NamedTuple):
    """The graph's outputs: each stage's centre-weighted mean, the 49 cells, attribute strengths, local descriptors."""

    res3d: Array
    res4f: Array
    res5c: Array
    cells: Array
    strengths: Array
    local: Array


def summary_of(batch: Batch) -> Summary:
    return Summary(*batch.run(SUMMARY))
