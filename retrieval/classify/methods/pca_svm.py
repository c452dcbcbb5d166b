"""ResFeats with PCA and a linear SVM: the flattened map is reduced to as many axes as it has channels.

A map has 100,000 values or more, so the PCA goes through inner products with a sample of maps, and forms no axis.
"""

from collections.abc import Iterator

import numpy as np

from indexer.arrays import Array, principal_weights, spread, unit
from retrieval.classify.examples import Decisions, Examples, Weights
from retrieval.classify.folds import assign_folds, held_out, with_folds
from retrieval.classify.methods.map_store import map_blocks, maps_file, over_views, views_in
from retrieval.classify.methods.svm import COSTS, fit_linear
from retrieval.classify.metrics import summary
from retrieval.classify.options import TrainingOptions

_SAMPLE_SIZE = 4096
# How much of the maps is held in single precision at once.
_ROWS = 4096
_COLUMNS = 8192
_BLOCK_BYTES = 16 << 20
# Against a map of length one.
_MAXIMA_LENGTH = 2**0.5


def _channel_maxima(maps: Array, options: TrainingOptions) -> Array:
    """[maps, channels], or [maps, 0] without that option. Unlike the map, they do not change when an object moves."""
    if not options.channel_maxima:
        return np.empty((len(maps), 0), np.float32)
    maxima = np.stack([one.astype(np.float32).max(axis=(1, 2)) for one in maps])
    return _MAXIMA_LENGTH * unit(np.sqrt(maxima))


class _Rows:
    """The maps on disk, each flattened, scaled to length one and followed by its maxima; and a sample of them."""

    def __init__(self, maps: Array, maxima: Array) -> None:
        self._maxima = maxima
        self._rows = maps.reshape(len(maps), -1)
        lengths = [np.linalg.norm(row.astype(np.float32)) for row in self._rows]
        self._lengths = np.maximum(lengths, 1e-6).astype(np.float32)
        self._strips = [slice(start, start + _COLUMNS) for start in range(0, self._rows.shape[1], _COLUMNS)]
        self.sample = spread(len(maps), _SAMPLE_SIZE)

    def _read(self, chosen: Array, strip: slice) -> Array:
        return self._rows[chosen, strip].astype(np.float32)

    def products(self, chosen: Array) -> Array:
        """[chosen, sample]"""
        total = np.zeros((len(chosen), len(self.sample)), np.float32)
        for strip in self._strips:
            of_sample = self._read(self.sample, strip)
            of_chosen = of_sample if chosen is self.sample else self._read(chosen, strip)
            total += of_chosen @ of_sample.T
        total /= self._lengths[chosen, None] * self._lengths[self.sample]
        return total + self._maxima[chosen] @ self._maxima[self.sample].T

    def weighted_sums(self, coefficients: Array) -> Array:
        """[sums, values], from coefficients [sums, sample]."""
        scaled = coefficients / self._lengths[self.sample]
        of_maps = [scaled @ self._read(self.sample, strip) for strip in self._strips]
        return np.hstack([*of_maps, coefficients @ self._maxima[self.sample]])


def _best_cost(features: Array, signs: Array, options: TrainingOptions) -> float:
    """By the score of 4-fold cross-validation over all classes, with one view of each picture."""
    folds = assign_folds(signs, min(4, len(signs)), options.seed)

    def score(cost: float) -> float:
        _, decisions = fit_linear(features[:: views_in(options)], with_folds(signs, folds), cost, options.seed)
        scores = summary(signs, held_out(decisions, folds), bool(options.multi_label))
        return scores["mAP" if options.multi_label else "accuracy"]

    return max(COSTS, key=score)


def _fit_on_maps(maps: Array, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    rows = _Rows(maps, _channel_maxima(maps, options))
    gram = rows.products(rows.sample)
    means = gram.mean(axis=0)
    centred_gram = gram - means - means[:, None] + means.mean()
    # Each principal axis, as a mixture of the sample's rows.
    mixtures, _ = principal_weights(centred_gram, maps.shape[1])
    mixtures -= mixtures.mean(axis=0)
    if len(rows.sample) == len(maps):
        features = (gram - means) @ mixtures
    else:
        blocks = np.split(np.arange(len(maps)), range(_ROWS, len(maps), _ROWS))
        features = np.vstack([(rows.products(block) - means) @ mixtures for block in blocks])
    cost = options.cost or _best_cost(features, signs[:, 0], options)
    weights, decisions = fit_linear(features, signs.repeat(views_in(options), axis=0), cost, options.seed)
    # PCA and SVM are both linear, so they fold into one weight for each value of the map.
    on_sample = weights[0, :, :-1] @ mixtures.T
    kept = {"weights": rows.weighted_sums(on_sample).astype(np.float16), "bias": weights[0, :, -1] - on_sample @ means}
    return kept, over_views(decisions, options)


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    with maps_file(examples, options) as path:
        return _fit_on_maps(np.load(path, mmap_mode="r"), signs, options)


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    slopes = weights["weights"].astype(np.float32)
    for maps in map_blocks(examples, options, _BLOCK_BYTES):
        flattened = unit(maps.reshape(len(maps), -1).astype(np.float32))
        rows = np.hstack([flattened, _channel_maxima(maps, options)])
        yield Decisions(over_views(rows @ slopes.T + weights["bias"], options))
