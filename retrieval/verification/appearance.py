"""One picture as verification sees it. Each part is decoded when it is first needed."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

import numpy as np

from indexer.arrays import Array, unit
from indexer.features.descriptor import Descriptor, descriptors
from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.fingerprint import Fingerprint
from indexer.features.local import LocalFeatures, StoredLocal
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.opencv import cv2
from retrieval.verification.cells import Cells
from retrieval.verification.keypoints import Keypoints, find_keypoints

# Keypoints are found on a picture in its true shape, with the area of a square of this side.
_MINIATURE_SIDE = 208
_FILE_SIDE = 400
_LONGEST_ASPECT = 8


def _decoded(miniature: bytes) -> Array:
    return cv2.imdecode(np.frombuffer(miniature, np.uint8), cv2.IMREAD_GRAYSCALE)


def _size(side: int, aspect: float) -> tuple[int, int]:
    stretch = np.clip(aspect, 1 / _LONGEST_ASPECT, _LONGEST_ASPECT) ** 0.5
    return round(side * stretch), round(side / stretch)


def _keypoints_at(grey: Array, size: tuple[int, int]) -> Keypoints:
    return find_keypoints(cv2.resize(grey, size, interpolation=cv2.INTER_CUBIC))


@lru_cache(maxsize=128)
def _keypoints_of(miniature: bytes, aspect: float) -> Keypoints:
    """Remembered, since a batch of queries meets the same candidates again and again."""
    return _keypoints_at(_decoded(miniature), _size(_MINIATURE_SIDE, aspect))


def compared_features(features: FeatureSet) -> tuple[list[Feature], list[Feature]]:
    """Those that every picture has, and those of the collection that a picture may lack."""
    required = [features[Orientation], features[Descriptor], features[Fingerprint]]
    optional = [features.get(Patches), features.get(LocalFeatures)]
    return required, [feature for feature in optional if feature]


class Appearance:
    """All of it describes the picture as it was turned upright, by `turns` quarters."""

    def __init__(
        self,
        features: FeatureSet,
        blobs: Mapping[str, bytes],
        width: int,
        height: int,
        open_grey: Callable[[int], Array | None] | None = None,
    ) -> None:
        """`blobs` are by key. `open_grey` decodes the picture's file at a given length, if that can be had."""
        self._features = features
        self._blobs = blobs
        self._open_grey = open_grey
        orientation = features[Orientation]
        self.turns = int(orientation.decode([blobs[orientation.key]])[0])
        self.aspect = height / width if self.turns % 2 else width / height
        self.pixels = width * height

    @cached_property
    def descriptor(self) -> Array:
        """Unprojected, so that it depends on no other picture."""
        feature = self._features[Descriptor]
        return feature.decode([self._blobs[feature.key]])[0]

    @cached_property
    def resfeats(self) -> Array:
        """The descriptor's part from ResNet-50, which sees texture and light more than subject."""
        return descriptors([self._blobs[self._features[Descriptor].key]], None)[0]

    @cached_property
    def patches(self) -> Array | None:
        feature = self._features.get(Patches)
        if feature is None or feature.key not in self._blobs:
            return None
        return unit(feature.decode([self._blobs[feature.key]])[0])

    @cached_property
    def fingerprint(self) -> Array:
        (brightness,), _ = Fingerprint().decode([self._blobs[Fingerprint().key]])
        return np.ascontiguousarray(np.rot90(brightness, self.turns))

    @cached_property
    def _local(self) -> StoredLocal | None:
        feature = self._features.get(LocalFeatures)
        if feature is None or feature.key not in self._blobs:
            return None
        return feature.decode([self._blobs[feature.key]])[0]

    @property
    def has_local_features(self) -> bool:
        """Pictures of the `paper` preset lack them, and so do those last indexed by release 0.1.0."""
        return self._local is not None

    @cached_property
    def cells(self) -> Cells:
        assert self._local
        return Cells.of(self._local)

    @cached_property
    def miniature(self) -> Array:
        assert self._local
        return _decoded(self._local.miniature).astype(np.float32)

    @property
    def keypoints(self) -> Keypoints:
        """No `cached_property`: in Python 3.11 that would let only one thread find keypoints at a time."""
        assert self._local
        return _keypoints_of(self._local.miniature, self.aspect)

    def file_keypoints(self) -> Keypoints | None:
        """Four times as many, from the file itself. None if that is away."""
        size = _size(_FILE_SIDE, self.aspect)
        grey = self.opened(max(size))
        return None if grey is None else _keypoints_at(grey.astype(np.uint8), size)

    def opened(self, length: int) -> Array | None:
        """Brightness from the file itself, or None if that is away."""
        grey = self._open_grey(length) if self._open_grey else None
        return None if grey is None else np.rot90(grey, self.turns).astype(np.float32, order="C")
