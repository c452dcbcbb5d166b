"""Tells which of two files of one picture was made from the other.

Size alone misleads: an enlarged or re-saved copy has more pixels or bytes than its original, and no more detail.
So each file is predicted from the other: a copy is explained by its original and its own compression.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from retrieval.duplicates.contents import Contents, Encoding
from retrieval.duplicates.orientations import Orientation
from retrieval.duplicates.prediction import Prediction, predict

# What two decoders of one file disagree by, in levels of 255.
_DECODER_ERROR = 0.35
_CLEARLY_COARSER = 1.3
_CLEARLY_MORE_BYTES = 1.03


class Better(IntEnum):
    FIRST = 0
    SECOND = 1
    # They hold the same detail.
    EITHER = 2
    # Each holds detail that the other lacks.
    NEITHER = 3

    def swapped(self) -> "Better":
        return {Better.FIRST: Better.SECOND, Better.SECOND: Better.FIRST}.get(self, self)


class Version(NamedTuple):
    grey: Array
    contents: Contents


def better_version(large: Version, small: Version, orientation: Orientation) -> Better | None:
    """`orientation` turns `small` into `large`, which has at least as many pixels. None if they are two exposures."""
    turned = np.ascontiguousarray(orientation.apply(small.grey))
    if np.array_equal(turned, large.grey) and large.contents.jpeg_steps == small.contents.jpeg_steps:
        return Better.EITHER
    # Each is predicted as it is stored, so that its blocks stay on the grid.
    of_large = predict(large.grey, large.contents.jpeg_steps, turned)
    of_small = predict(small.grey, small.contents.jpeg_steps, np.ascontiguousarray(orientation.undo(large.grey)))
    if large.grey.size == small.grey.size:
        if _differ_in_noise(large.contents, small.contents, of_large, of_small):
            return None
        return _better_of_one_size(large.contents, small.contents, of_large, of_small)
    return _better_of_two_sizes(large.contents, small.contents, of_large, of_small)


def _better_of_two_sizes(large: Contents, small: Contents, of_large: Prediction, of_small: Prediction) -> Better:
    if _is_enlarged(of_large, of_small):
        return Better.SECOND
    if of_small.error > of_large.error and not of_small.is_explained:
        # The small one is the harder to predict: the large one may be an enlargement of a still smaller copy.
        return Better.NEITHER
    both_jpeg = large.encoding == small.encoding == Encoding.JPEG
    if both_jpeg and small.size > large.size and not of_small.was_made_from_the_other:
        # The small one may come from a better source than the large one.
        return Better.NEITHER
    return Better.FIRST


def _differ_in_noise(first: Contents, second: Contents, of_first: Prediction, of_second: Prediction) -> bool:
    """Two frames from a tripod come from one encoder, and yet neither gives the other when it is saved again."""
    if not first.jpeg_steps or first.jpeg_steps != second.jpeg_steps or of_first.error <= _DECODER_ERROR:
        return False
    return not (of_first.is_replayed or of_second.is_replayed or of_first.is_followed(within=0.7))


def _is_enlarged(of_large: Prediction, of_small: Prediction) -> bool:
    if of_small.is_followed(within=0.85):
        # Then a filter that is not quite predicted may leave a larger error.
        return of_large.misfit < 3
    if of_small.was_made_from_the_other and of_small.misfit < of_large.misfit + 0.1:
        # A soft picture loses nothing by shrinking, so each can explain the other.
        return False
    return of_large.was_made_from_the_other


def _better_of_one_size(first: Contents, second: Contents, of_first: Prediction, of_second: Prediction) -> Better:
    if first.coarseness < second.coarseness:
        return _better_of_one_size(second, first, of_second, of_first).swapped()
    # From here on, `first` is a JPEG if either is, and the coarser if both are.
    if first.jpeg_steps and second.jpeg_steps:
        return _better_jpeg(first, second, of_first, of_second)
    if first.jpeg_steps:
        if second.encoding == Encoding.LOSSLESS and not of_first.is_roughly_explained:
            return _better_if_unrelated(first, second)
        return Better.FIRST if _jpeg_is_the_source(first, second, of_first) else Better.SECOND
    if first.encoding == second.encoding:
        return Better.EITHER if first.encoding == Encoding.LOSSLESS else _better_by_appearances(first, second)
    if of_first.error <= _DECODER_ERROR:
        return Better.EITHER
    return Better.FIRST if first.encoding < second.encoding else Better.SECOND


def _better_jpeg(coarse: Contents, fine: Contents, of_coarse: Prediction, of_fine: Prediction) -> Better:
    if of_coarse.is_replayed and of_coarse.replay_error < 0.85 * of_fine.replay_error:
        return Better.SECOND
    if of_fine.is_replayed and of_fine.replay_error < 0.85 * of_coarse.replay_error:
        return Better.FIRST
    # Encoders other than ours are not replayed exactly.
    if of_coarse.is_followed(within=0.4) and of_fine.is_explained and coarse.coarseness > fine.coarseness:
        return Better.FIRST
    if not of_coarse.is_roughly_explained:
        return _better_if_unrelated(coarse, fine)
    if coarse.coarseness > _CLEARLY_COARSER * fine.coarseness:
        return Better.SECOND
    return _better_by_appearances(coarse, fine)


def _better_if_unrelated(first: Contents, second: Contents) -> Better:
    """Neither was made from the other directly. Fine compression proves nothing: it may hold a poor copy."""
    if first.is_from_a_camera == second.is_from_a_camera:
        return Better.NEITHER
    return Better.FIRST if first.is_from_a_camera else Better.SECOND


def _jpeg_is_the_source(jpeg: Contents, other: Contents, of_jpeg: Prediction) -> bool:
    if of_jpeg.error <= _DECODER_ERROR and of_jpeg.is_followed(within=0.5):
        return True
    if other.encoding == Encoding.LOSSLESS:
        return of_jpeg.is_followed(within=0.5) and jpeg.is_from_a_camera and not other.is_from_a_camera
    # Cameras write HEIF, so less evidence is asked of it than of a format for the web.
    is_an_export = of_jpeg.is_explained if other.encoding == Encoding.HEIF else of_jpeg.was_made_from_the_other
    return not is_an_export


def _better_by_appearances(first: Contents, second: Contents) -> Better:
    """For two files of one lossy format whose history cannot be told."""
    if first.is_from_a_camera != second.is_from_a_camera:
        return Better.FIRST if first.is_from_a_camera else Better.SECOND
    if max(first.size, second.size) < _CLEARLY_MORE_BYTES * min(first.size, second.size):
        return Better.EITHER
    return Better.FIRST if first.size > second.size else Better.SECOND
