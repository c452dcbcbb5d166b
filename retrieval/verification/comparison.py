"""Weighs the evidence on two pictures. The verdict depends on those two alone."""

import math

import numpy as np

from indexer.arrays import Array
from indexer.boxes import turned
from retrieval.verification import copies
from retrieval.verification.appearance import Appearance
from retrieval.verification.cells import NO_CELL_MATCH, match_cells
from retrieval.verification.geometry import NO_ALIGNMENT, WHOLE, Alignment, bounds, covered_box
from retrieval.verification.keypoints import match_keypoints
from retrieval.verification.overlay import Overlay
from retrieval.verification.verdicts import FirstStage, Verdict, same_strength, score_for, similar_strength

# Two pictures show the same thing if their resemblance, raised by each matching keypoint, reaches this.
_SAME_RESEMBLANCE = 0.8
_KEYPOINT_GAIN = 0.05
# RANSAC finds three inliers anywhere.
_CHANCE_KEYPOINTS = 3
# So many cells in line need no keypoints.
_SURE_CELLS = 110
# From so many keypoints on, their map is trusted.
_SURE_KEYPOINTS = 5

# With this many inliers, a map is worth checking pixel by pixel.
_ALIGNING_CELLS = 30
_ALIGNING_KEYPOINTS = 4
# Pictures with less resemblance and fewer inliers than these are not worth the cost of keypoints.
_POSSIBLE_RESEMBLANCE = 0.3
_POSSIBLE_CELLS = 20
# Nor are those with less than this worth opening their files.
_LIKELY_RESEMBLANCE = 0.58

# The log-odds that a candidate is the right one, up to a constant.
_SUPPORT_WEIGHT = 4.0
_CONSENSUS_WEIGHT = 3.0
_PATCH_WEIGHT = 24.0
_TINT_WEIGHT = 1.4
_SCATTER_WEIGHT = -12.0
_KEYPOINT_WEIGHT = 0.6
_MOST_KEYPOINTS = 40
# Strangers stay below the first, and a copy comes near the second.
_CHANCE_ODDS = 35.0
_HIGHEST_ODDS = 75.0


def _patch_similarity(first: Appearance, second: Appearance) -> float:
    """How well each DINOv2 patch is found somewhere in the other picture. Without patches, the descriptors' cosine."""
    if first.patches is None or second.patches is None:
        return float(first.descriptor @ second.descriptor)
    cosines = first.patches @ second.patches.T
    return float(cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2


class Comparison:
    """Making one matches the stored cells. `look_closer` adds the evidence that costs more."""

    def __init__(self, first: Appearance, second: Appearance, first_stage: FirstStage | None = None) -> None:
        self.first = first
        self.second = second
        self._has_local_features = first.has_local_features and second.has_local_features
        self.cells = match_cells(first.cells, second.cells) if self._has_local_features else NO_CELL_MATCH
        self.keypoints = NO_ALIGNMENT
        self.copy: Overlay | None = None
        self.texture_similarity = float(first.resfeats @ second.resfeats)
        self.patch_similarity = _patch_similarity(first, second)
        self.likeness, self.trust = first_stage or FirstStage(float(first.descriptor @ second.descriptor))

    @property
    def resemblance(self) -> float:
        """High only if subject, light and surroundings all agree, as they do between shots of one occasion."""
        return (self.texture_similarity + self.patch_similarity) / 2

    @property
    def _telling_keypoints(self) -> int:
        """Those above chance. Where the cells left no doubt, none were looked for."""
        inliers = _MOST_KEYPOINTS if self.cells.alignment.inliers >= _SURE_CELLS else self.keypoints.inliers
        return max(min(inliers, _MOST_KEYPOINTS) - _CHANCE_KEYPOINTS, 0)

    @property
    def log_odds(self) -> float:
        cells = self.cells
        return (
            _SUPPORT_WEIGHT * math.log(max(cells.support, 0) + 3)
            + _CONSENSUS_WEIGHT * math.log(2 * cells.consensus + 3)
            + _PATCH_WEIGHT * self.patch_similarity
            + _TINT_WEIGHT * cells.tint_correlation
            + _SCATTER_WEIGHT * cells.scatter
            + _KEYPOINT_WEIGHT * math.log1p(self._telling_keypoints)
        )

    @property
    def is_aligned(self) -> bool:
        return self.cells.alignment.inliers >= _SURE_CELLS or self.keypoints.inliers >= _SURE_KEYPOINTS

    @property
    def is_same(self) -> bool:
        return self.resemblance + _KEYPOINT_GAIN * self._telling_keypoints >= _SAME_RESEMBLANCE

    @property
    def is_possible(self) -> bool:
        """Whether a closer look could find a match."""
        return self.resemblance >= _POSSIBLE_RESEMBLANCE or self.cells.alignment.inliers >= _POSSIBLE_CELLS

    def lay_frame_on_frame(self) -> None:
        if self._has_local_features and not self.copy:
            self.copy = copies.by_frames(self.first, self.second)

    def look_closer(self, with_keypoints: bool = True) -> None:
        """Looks for a copy by the cheapest way to align the two first, and finds keypoints only if need be."""
        first = self.first
        second = self.second
        if not self._has_local_features:
            self.copy = copies.by_fingerprints(first, second)
            return
        by_cells = self.cells.alignment
        self.copy = copies.by_equal_miniatures(first, second)
        if not self.copy and by_cells.inliers >= _ALIGNING_CELLS:
            self.copy = copies.by_overlay(first, second, by_cells.transform)
        self.lay_frame_on_frame()
        if self.copy or by_cells.inliers >= _SURE_CELLS or not with_keypoints:
            return
        self.keypoints = match_keypoints(first.keypoints, second.keypoints)
        by_keypoints = self.keypoints
        if by_keypoints.inliers < _ALIGNING_KEYPOINTS:
            by_keypoints = match_keypoints(first.keypoints.mirrored(), second.keypoints)
        if by_keypoints.inliers >= _ALIGNING_KEYPOINTS:
            self.copy = copies.by_overlay(first, second, by_keypoints.transform)

    def ask_the_files(self) -> None:
        """A second opinion where the stored evidence is unsure. It finds small overlaps and strong zooms."""
        if self.copy or self.is_same or not self._has_local_features or self.resemblance < _LIKELY_RESEMBLANCE:
            return
        keypoints = self.first.file_keypoints()
        other_keypoints = None if keypoints is None else self.second.file_keypoints()
        if keypoints is None or other_keypoints is None:
            return
        finer = match_keypoints(keypoints, other_keypoints)
        if finer.inliers > self.keypoints.inliers:
            self.keypoints = finer

    @property
    def alignment(self) -> Alignment:
        """The most trusted one."""
        return self.keypoints if self.keypoints.inliers >= _SURE_KEYPOINTS else self.cells.alignment

    def _shared_boxes(self) -> tuple[Array, Array]:
        if self.copy:
            return covered_box(np.linalg.inv(self.copy.transform)), covered_box(self.copy.transform)
        alignment = self.alignment
        if alignment.inliers < _ALIGNING_KEYPOINTS:
            return WHOLE, WHOLE
        return bounds(alignment.points), bounds(alignment.other_points)

    def verdict(self) -> Verdict:
        by_geometry = min(max(self.log_odds - _CHANCE_ODDS, 0) / (_HIGHEST_ODDS - _CHANCE_ODDS), 1)
        if self.copy:
            match = "copy"
            # The less it was edited, the higher.
            strength = (self.copy.agreement + float(self.first.descriptor @ self.second.descriptor)) / 2
        elif self.is_same:
            match = "same"
            strength = same_strength(self.likeness, self.trust, by_geometry, self.is_aligned)
        else:
            return Verdict("similar", score_for("similar", similar_strength(self.likeness, self.trust, by_geometry)))
        box, other_box = self._shared_boxes()
        shown_boxes = turned(box, -self.first.turns), turned(other_box, -self.second.turns)
        return Verdict(match, score_for(match, strength), *shown_boxes)
