"""Scores of a classifier, as fractions. `signs` and `decisions` are [pictures, classes]."""

import numpy as np

from indexer.arrays import Array

# Up to this share of pictures may have copies in two classes by accident, without making the task multi-label.
_STRAY_COPIES = 0.02


def is_multi_label(signs: Array) -> bool:
    has_several = (signs > 0).sum(axis=1) > 1
    return bool(has_several.mean() > _STRAY_COPIES)


def accuracies(signs: Array, decisions: Array) -> tuple[float, Array]:
    """Overall, and for each class; NaN for a class without pictures."""
    right = signs[np.arange(len(signs)), decisions.argmax(axis=1)] > 0
    members = signs > 0
    with np.errstate(invalid="ignore"):
        return float(right.mean()), (members & right[:, None]).sum(axis=0) / members.sum(axis=0)


def precision_recall(signs: Array, decisions: Array) -> tuple[Array, Array]:
    """Of one class, at each rank. Pictures with the sign 0 are left out."""
    counted = signs != 0
    found = np.cumsum(signs[counted][np.argsort(-decisions[counted], kind="stable")] > 0)
    return found / np.arange(1, len(found) + 1), found / max(found[-1], 1)


def average_precision(signs: Array, decisions: Array, eleven_points: bool = False) -> float:
    """As in PASCAL VOC: under the precision envelope, or its mean at eleven recalls as in 2007."""
    if not (signs > 0).any():
        return float("nan")
    precision, recall = precision_recall(signs, decisions)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    if eleven_points:
        return float(envelope[np.searchsorted(recall, np.arange(11) / 10)].mean())
    return float(envelope @ np.diff(recall, prepend=0))


def average_precisions(signs: Array, decisions: Array, eleven_points: bool = False) -> Array:
    """Of each class."""
    return np.array([average_precision(one, values, eleven_points) for one, values in zip(signs.T, decisions.T)])


def percent(fraction: float) -> float:
    return round(100 * float(fraction), 2)


def summary(signs: Array, decisions: Array, multi_label: bool) -> dict[str, float]:
    """In percent."""
    if multi_label:
        scores = {"mAP": float(np.nanmean(average_precisions(signs, decisions)))}
    else:
        overall, by_class = accuracies(signs, decisions)
        scores = {"accuracy": overall, "mean_class_accuracy": float(np.nanmean(by_class))}
    return {name: percent(value) for name, value in scores.items()}
