"""PCA with partial whitening, fitted on the collection and held back where the collection says little."""

from typing import NamedTuple

import numpy as np

from indexer.arrays import Array, principal_weights, unit

DIMENSIONS = 512
SAMPLE_SIZE = 2500
_PRINCIPAL_AXES = 384
# Mean squared distance from their mean that varied photos exceed, as unit descriptors.
_VARIED = 0.5


class Projection(NamedTuple):
    centre: Array
    matrix: Array

    def __call__(self, vectors: Array) -> Array:
        return unit((vectors - self.centre) @ self.matrix)


def fit_projection(sample: Array) -> Projection:
    count, width = sample.shape
    mean = sample.mean(axis=0)
    # Whitening a few photos, or a burst of one scene, would blow up noise. They get plain cosine instead.
    trust = min(1.0, float(1 - mean @ mean) / _VARIED) ** 2 * (count - 1) / (count + 20)
    centred = sample - trust * mean
    weights, energies = principal_weights(centred @ centred.T, _PRINCIPAL_AXES)
    axes = centred.T @ weights
    floor = 2 * energies.sum() / min(count, DIMENSIONS)
    # Random axes keep what lies outside the principal ones: all that is new in later photos and in queries.
    spare = DIMENSIONS - len(energies)
    rest = np.random.default_rng(0).standard_normal((width, spare), dtype=np.float32) / np.float32(spare**0.5)
    rest -= axes @ (axes.T @ rest)
    matrix = np.hstack([axes * (1 + energies / floor) ** (-0.5 * trust), rest])
    return Projection((trust * mean).astype(np.float32), matrix.astype(np.float32))


def pack_projection(projection: Projection) -> bytes:
    """The centre and column scales in float32, then the matrix in int8. Rounding only makes it another linear map."""
    scales = np.maximum(np.abs(projection.matrix).max(axis=0), 1e-12) / 127
    header = np.concatenate([projection.centre, scales]).astype("<f4")
    return header.tobytes() + (projection.matrix / scales).round().astype(np.int8).tobytes()


def unpack_projection(data: bytes) -> Projection:
    width = (len(data) - 4 * DIMENSIONS) // (4 + DIMENSIONS)
    header = np.frombuffer(data, "<f4", width + DIMENSIONS)
    matrix = np.frombuffer(data, np.int8, offset=header.nbytes).reshape(width, DIMENSIONS)
    return Projection(header[:width], matrix * header[width:])
