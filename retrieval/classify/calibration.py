"""Turns a classifier's decisions into probabilities, by a fit to decisions on pictures that training did not see."""

import msgspec
import numpy as np

from indexer.arrays import Array, spread
from retrieval.classify.examples import MARGIN_LOG_ODDS

# A label less probable than this is unsure.
SURE_PROBABILITY = 0.75
_MAX_PICTURES = 10_000
_MIN_SLOPE = 1e-3


class Calibration(msgspec.Struct, frozen=True):
    """The log odds are `slope * decision + offset`. The defaults suit an SVM of which nothing was measured."""

    slope: float = MARGIN_LOG_ODDS
    offset: float = 0.0
    # One label a picture: the probabilities of the classes add up to 1.
    exclusive: bool = False
    # A lower decision is unsure whatever its probability: the picture shows none of the classes.
    floor: float | None = None

    def are_unsure(self, decisions: Array, probabilities: Array) -> Array:
        unsure = probabilities < SURE_PROBABILITY
        return unsure if self.floor is None else unsure | (decisions < self.floor)

    def probabilities(self, decisions: Array) -> Array:
        """Both are [pictures, classes]."""
        log_odds = self.slope * decisions.astype(np.float64) + self.offset
        if not self.exclusive:
            return 0.5 + 0.5 * np.tanh(log_odds / 2)
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def calibrate(signs: Array, decisions: Array, multi_label: bool) -> Calibration:
    """Temperature scaling for single labels, and Platt scaling for several."""
    sample = spread(len(signs), _MAX_PICTURES)
    if multi_label:
        counted = signs[sample] != 0
        return _fit_sigmoid(signs[sample][counted] > 0, decisions[sample][counted].astype(np.float64))
    labelled = sample[(signs[sample] > 0).any(axis=1)]
    return _fit_softmax(signs[labelled] > 0, decisions[labelled].astype(np.float64))


def _fit_softmax(members: Array, decisions: Array) -> Calibration:
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    # As if one more picture had been wrong: a few pictures without a mistake do not prove certainty.
    doubt = 1 / (len(members) + 2)
    others = ~members / np.maximum((~members).sum(axis=1, keepdims=True), 1)
    targets = (1 - doubt) * members / members.sum(axis=1, keepdims=True) + doubt * others

    def cross_entropy(log_slope: float) -> float:
        return -float((targets * log_softmax(np.exp(log_slope) * decisions, axis=1)).sum())

    best = minimize_scalar(cross_entropy, bounds=(np.log(_MIN_SLOPE), np.log(1e3)), options={"xatol": 0.01})
    return Calibration(slope=float(np.exp(best.x)), exclusive=True)


def _fit_sigmoid(applies: Array, decisions: Array) -> Calibration:
    from scipy.optimize import minimize
    from scipy.special import expit

    positives, negatives = applies.sum(), (~applies).sum()
    targets = np.where(applies, (positives + 1) / (positives + 2), 1 / (negatives + 2))  # Platt's, for the same reason.

    def cross_entropy(parameters: Array) -> tuple[float, Array]:
        log_odds = parameters[0] * decisions + parameters[1]
        errors = expit(log_odds) - targets
        loss = np.logaddexp(0, log_odds) - targets * log_odds
        return float(loss.sum()), np.array([errors @ decisions, errors.sum()])

    slope, offset = minimize(cross_entropy, (1.0, 0.0), jac=True, bounds=((_MIN_SLOPE, None), (None, None))).x
    return Calibration(float(slope), float(offset))
