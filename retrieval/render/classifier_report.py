"""How a classifier did on labelled images, as plots."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from indexer.arrays import Array
from retrieval.classify.metrics import average_precisions, precision_recall

PLOTS = ("per-class.png", "confusion.png", "precision-recall.png")
_CURVES = 20


def plot_classes(folder: Path, classes: list[str], signs: Array, decisions: Array, by_class: Array) -> None:
    names = [name.replace("$", r"\$") for name in classes]
    precisions = average_precisions(signs, decisions)
    order, height = np.argsort(precisions), 1.5 + 0.16 * len(classes)
    bars, confusion, curves = (
        Figure(size, layout="constrained") for size in ((8, height), (height + 2, height + 1), (9, 6))
    )

    axes = bars.subplots()
    axes.barh(
        range(len(order)), 100 * precisions[order], tick_label=[names[at] for at in order], label="average precision"
    )
    axes.plot(100 * by_class[order], range(len(order)), "k.", label="the benchmark's own measure")
    axes.set(xlabel="percent", ylim=(-1, len(order)))
    axes.tick_params(axis="y", labelsize=7)
    bars.legend(loc="outside upper center", ncols=2)

    axes, members = confusion.subplots(), (signs > 0).astype(float)
    shares = members.T @ np.eye(len(classes))[decisions.argmax(axis=1)] / members.sum(axis=0).clip(1)[:, None]
    confusion.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.5)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    axes.set(xlabel="predicted first", ylabel="true")

    axes = curves.subplots()
    for at in order[:_CURVES]:
        precision, recall = precision_recall(signs[:, at], decisions[:, at])
        axes.plot(recall, precision, label=names[at])
    axes.set(xlabel="recall", ylabel="precision", title=f"The {min(_CURVES, len(order))} hardest classes")
    curves.legend(loc="outside right center", fontsize=7)

    for name, figure in zip(PLOTS, (bars, confusion, curves)):
        figure.savefig(folder / name, dpi=100)
