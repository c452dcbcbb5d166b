"""Whether two pictures were made from one: then one lies inside the other, and their fine detail agrees."""

import numpy as np

from indexer.arrays import Array
from indexer.boxes import areas
from indexer.features.fingerprint import edge_correlations
from indexer.opencv import cv2
from retrieval.verification.appearance import Appearance
from retrieval.verification.geometry import covered_box, moved, tilt_of
from retrieval.verification.overlay import Overlay, blank_share, overlay

# This much of one picture must lie inside the other. Two shots of a far scene may agree too, but only overlap.
_LEAST_COVER = 0.97
_LEAST_ROUGH_COVER = 0.85
_MINIATURE_LENGTH = 150
# A camera in the hand never returns to the very same place, and seldom stays level. So the plainer the map between
# two pictures, the less of their detail has to agree, which leaves room for watermarks and captions.
_IN_PLACE_AGREEMENT = 0.35
_LEVEL_AGREEMENT = 0.6
_TILTED_AGREEMENT = 0.88
_IN_PLACE = 0.004
_LEVEL = 0.004
_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
# Pages that differ in one number agree nearly everywhere, so on a page nothing may differ.
_PAGE_BLANK = 0.6
_PAGE_LENGTH = 1000
_ROUGH_PAGE_CONTRADICTION = 0.1
_PAGE_CORRELATION = 0.8

# Re-saving moves the grey levels of a miniature by less than this on average, and nowhere by more than that.
_RESAVED_MEAN = 1.0
_RESAVED_MOST = 12
_RESAVED_DESCRIPTORS = 0.85

_FRAME_SIDE = 16
# Shares of the picture that margins leave.
_ANY_MARGINS = 0.95
_WIDE_MARGINS = 0.7
_SMALLEST_PHOTO = 0.15
_FRAME_CORRELATION = 0.6
_FINGERPRINT_CORRELATION = 0.9
_FINGERPRINT_DESCRIPTORS = 0.8
# A line of pixels is a bar or a margin if this share of it has one brightness.
_FLAT_LINE = 0.7
_FLAT_RANGE = 8

_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]])
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
# The eight ways to lay a square down, in the order of `edge_correlations`.
_WAYS_ROUND = [
    np.linalg.matrix_power(_QUARTER_TURN, turns) @ side for side in (np.eye(3), _MIRROR) for turns in range(4)
]


def _best_way_round(image: Array, other: Array) -> tuple[float, Array]:
    """The highest correlation of two small squares' edges, and the map that gives it."""
    correlations = edge_correlations(image, other)
    return float(correlations.max()), _WAYS_ROUND[correlations.argmax()]


def _longest_run(is_set: Array) -> slice:
    ends = np.flatnonzero(np.diff(is_set, prepend=False, append=False)).reshape(-1, 2)
    if not len(ends):
        return slice(0, len(is_set))
    start, stop = ends[np.diff(ends).argmax()]
    return slice(start, stop)


def _busy_rows(image: Array) -> slice:
    """The longest run of rows that are not mostly the colour of their first pixel."""
    return _longest_run((np.abs(image - image[:, :1]) <= _FLAT_RANGE).mean(axis=1) < _FLAT_LINE)


def _photo_within(miniature: Array) -> tuple[Array, Array]:
    """The picture without the bars or the page around it, if it has any, and the map out of that frame."""
    rows = _busy_rows(miniature)
    columns = _busy_rows(miniature[rows].T)
    photo = miniature[rows, columns]
    height, width = photo.shape
    if min(width, height) < _FRAME_SIDE or photo.size > _ANY_MARGINS * miniature.size:
        return miniature, np.eye(3)
    side = len(miniature)
    return photo, np.array([[width, 0, columns.start], [0, height, rows.start], [0, 0, side]]) / side


def _frames(miniature: Array) -> list[tuple[Array, Array]]:
    """The whole picture and the photo within it, both small, and the map out of each."""
    frames = [(miniature, np.eye(3))]
    photo, out_of_frame = _photo_within(miniature)
    if photo is not miniature:
        frames.append((photo, out_of_frame))
    size = (_FRAME_SIDE, _FRAME_SIDE)
    return [(cv2.resize(part, size, interpolation=cv2.INTER_AREA), transform) for part, transform in frames]


def has_wide_margins(picture: Appearance) -> bool:
    """As a photo in a post has. It then looks little like the photo alone."""
    photo, _ = _photo_within(picture.miniature)
    return photo.size < _WIDE_MARGINS * picture.miniature.size


def _rough_cover(transform: Array) -> float:
    """The share of a picture that the map takes into the other."""
    return float(areas(covered_box(np.linalg.inv(transform))))


def _needed_agreement(transform: Array) -> float:
    corners = moved(_CORNERS, transform)
    if np.abs(corners - corners.round().clip(0, 1)).max() < _IN_PLACE:
        return _IN_PLACE_AGREEMENT
    return _LEVEL_AGREEMENT if tilt_of(transform) < _LEVEL else _TILTED_AGREEMENT


def _holds_for_pages(inner: Appearance, outer: Appearance, rough: Overlay) -> bool:
    """Print is too fine for a miniature, so for a page the files are asked, if they are there."""
    if rough.blank <= _PAGE_BLANK:
        return True
    if rough.contradiction > _ROUGH_PAGE_CONTRADICTION:
        return False
    page = inner.opened(_PAGE_LENGTH)
    other_page = outer.opened(_PAGE_LENGTH)
    if page is None or other_page is None:
        return rough.worst >= _PAGE_CORRELATION
    return overlay(page, other_page, rough.transform, _PAGE_LENGTH).worst >= _PAGE_CORRELATION


def _holds_within_margins(inner: Appearance, outer: Appearance, whole: Overlay, length: float) -> bool:
    """Two posts share their bars and buttons. They are copies only if the photos in them agree too."""
    photo, out_of_frame = _photo_within(inner.miniature)
    if not _SMALLEST_PHOTO < photo.size / inner.miniature.size < _ANY_MARGINS:
        return True
    result = overlay(photo, outer.miniature, whole.transform @ out_of_frame, length)
    return result.agreement >= _IN_PLACE_AGREEMENT or result.contradiction <= _ROUGH_PAGE_CONTRADICTION


def _lying_inside(inner: Appearance, outer: Appearance, transform: Array) -> Overlay | None:
    length = min(_MINIATURE_LENGTH, 0.8 * min(inner.pixels, outer.pixels) ** 0.5)
    result = overlay(inner.miniature, outer.miniature, transform, length)
    if result.cover < _LEAST_COVER or result.agreement < _needed_agreement(result.transform):
        return None
    if not _holds_within_margins(inner, outer, result, length):
        return None
    return result if _holds_for_pages(inner, outer, result) else None


def by_equal_miniatures(first: Appearance, second: Appearance) -> Overlay | None:
    """The one way to know a copy of a picture with no detail at all, such as fog or a black frame."""
    differences = np.abs(first.miniature - second.miniature)
    if differences.mean() > _RESAVED_MEAN or differences.max() > _RESAVED_MOST:
        return None
    if first.descriptor @ second.descriptor < _RESAVED_DESCRIPTORS:
        return None
    result = Overlay(np.eye(3), blank=blank_share(first.miniature))
    return result if _holds_for_pages(first, second, result) else None


def _either_inside(first: Appearance, second: Appearance, transform: Array) -> Overlay | None:
    inverse = np.linalg.inv(transform)
    if _rough_cover(transform) >= _rough_cover(inverse):
        return _lying_inside(first, second, transform)
    result = _lying_inside(second, first, inverse)
    return None if result is None else result._replace(transform=np.linalg.inv(result.transform))


def by_overlay(first: Appearance, second: Appearance, transform: Array) -> Overlay | None:
    """Checks a rough map from the first picture to the second."""
    if max(_rough_cover(transform), _rough_cover(np.linalg.inv(transform))) < _LEAST_ROUGH_COVER:
        return None
    return _either_inside(first, second, transform)


def by_frames(first: Appearance, second: Appearance) -> Overlay | None:
    """Lays frame on frame. That needs no texture, and survives turns, mirrors and bars."""
    ways = []
    other_frames = _frames(second.miniature)
    for image, out_of_frame in _frames(first.miniature):
        for other, out_of_other_frame in other_frames:
            correlation, way_round = _best_way_round(image, other)
            ways.append((correlation, out_of_other_frame @ way_round @ np.linalg.inv(out_of_frame)))
    correlation, transform = max(ways, key=lambda way: way[0])
    return _either_inside(first, second, transform) if correlation > _FRAME_CORRELATION else None


def by_fingerprints(first: Appearance, second: Appearance) -> Overlay | None:
    """For pictures without a miniature. It finds only copies of the whole picture."""
    correlation, transform = _best_way_round(first.fingerprint, second.fingerprint)
    if correlation < _FINGERPRINT_CORRELATION or first.descriptor @ second.descriptor < _FINGERPRINT_DESCRIPTORS:
        return None
    result = Overlay(transform, agreement=correlation, worst=correlation, blank=blank_share(first.fingerprint))
    return result if _holds_for_pages(first, second, result) else None
