"""Float arrays as few bytes. Every function works on many pictures at once."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, finite

# Bytes before the values of a block.
BLOCK_HEADER = 8


def as_rows(blobs: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)


def as_blobs(rows: Array) -> list[bytes]:
    return [row.tobytes() for row in rows]


def pack_blocks(blocks: Sequence[Array]) -> Array:
    """Each block [rows, width] becomes its lowest value and step in float32, then a byte for each value."""
    pieces = []
    for block in blocks:
        lowest = finite(block).min(axis=1, keepdims=True)
        step = np.maximum(block.max(axis=1, keepdims=True) - lowest, 1e-12) / 255
        pieces += [np.hstack([lowest, step]).astype("<f4").view(np.uint8), ((block - lowest) / step + 0.5).astype("u1")]
    return np.hstack(pieces)


def unpack_blocks(rows: Array, widths: Sequence[int]) -> list[Array]:
    blocks, start = [], 0
    for width in widths:
        header = rows[:, start : start + BLOCK_HEADER].copy().view("<f4")
        blocks.append(rows[:, start + BLOCK_HEADER : start + BLOCK_HEADER + width] * header[:, 1:] + header[:, :1])
        start += BLOCK_HEADER + width
    return blocks


def pack_cells(cells: Array) -> Array:
    """[pictures, cells, axes] as the mean cell, a step for each axis, and each cell's difference in four bits."""
    count, _, axes = cells.shape
    mean = cells.mean(axis=1)
    differences = cells - mean[:, None]
    header = pack_blocks([mean, np.sqrt(np.abs(differences).max(axis=1) / 7.5)])
    steps = np.square(unpack_blocks(header, [axes, axes])[1])
    differences /= np.maximum(steps, 1e-12)[:, None]
    levels = (differences + 8).clip(0, 15).astype(np.uint8)
    return np.hstack([header, (levels[..., : axes // 2] << 4 | levels[..., axes // 2 :]).reshape(count, -1)])


def unpack_cells(rows: Array, cells: int) -> tuple[Array, Array]:
    """The mean [pictures, axes] and the differences from it [pictures, cells, axes]."""
    axes = (rows.shape[1] - 16) * 2 // (cells + 4)
    mean, root_steps = unpack_blocks(rows, [axes, axes])
    pairs = rows[:, 16 + 2 * axes :].reshape(len(rows), cells, -1)
    differences = np.concatenate([pairs >> 4, pairs & 15], axis=2).astype(np.float32)
    differences -= 7.5
    differences *= np.square(root_steps)[:, None]
    return mean, differences
