"""How a classifier did on labelled images: plots, and a page with its mistakes as pictures."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from indexer.arrays import Array
from indexer.store.store import Store
from retrieval.classify.metrics import accuracies, average_precisions, precision_recall
from retrieval.classify.results import Mistake, Score
from retrieval.classify.scoring import Trial
from retrieval.outputs import write_output
from retrieval.render import tiles

PLOTS = ("per-class.png", "confusion.png", "precision-recall.png")
SCORE_FILES = ("index.html", "results.json", *PLOTS)
_MAX_CURVES = 20
_MAX_PLOTTED_CLASSES = 260
_MAX_MISTAKES = 200


def _height_for(names: Sequence[str]) -> float:
    return 1.5 + 0.16 * max(len(names), 10)


def _bars(names: list[str], precisions: Array, by_class: Array) -> Figure:
    order = np.argsort(precisions)
    figure = Figure((8, _height_for(names)), layout="constrained")
    axes = figure.subplots()
    rows = range(len(order))
    axes.barh(rows, 100 * precisions[order], tick_label=[names[at] for at in order], label="average precision")
    axes.plot(100 * by_class[order], rows, "k.", label="the reported measure")
    axes.set(xlabel="percent", ylim=(-1, len(order)))
    axes.tick_params(axis="y", labelsize=7)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _confusion_matrix(names: list[str], members: Array, predicted: Array) -> Figure:
    """Both arrays are [pictures, classes]."""
    shares = members.T.astype(np.float32) @ predicted / members.sum(axis=0).clip(1)[:, None]
    height = _height_for(names)
    figure = Figure((height + 2, height + 1), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.5)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    axes.set(xlabel="predicted first", ylabel="true")
    return figure


def _curves(names: list[str], precisions: Array, signs: Array, decisions: Array) -> Figure:
    hardest = [at for at in np.argsort(precisions)[:_MAX_CURVES] if not np.isnan(precisions[at])]
    figure = Figure((9, 6), layout="constrained")
    axes = figure.subplots()
    lines = []
    for at in hardest:
        precision, recall = precision_recall(signs[:, at], decisions[:, at])
        lines += axes.plot(recall, precision)
    axes.set(xlabel="recall", ylabel="precision", title=f"The {len(hardest)} hardest classes")
    figure.legend(lines, [names[at] for at in hardest], loc="outside right center", fontsize=7)
    return figure


def _as_png(figure: Figure) -> bytes:
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=100)
    return encoded.getvalue()


def plot_classes(
    folder: Path, classes: list[str], signs: Array, decisions: Array, by_class: Array, store: Store | None = None
) -> list[bytes]:
    """Writes the `PLOTS`, and returns them. Of very many classes, they show the hardest."""
    precisions = average_precisions(signs, decisions)
    kept = np.sort(np.argsort(precisions)[:_MAX_PLOTTED_CLASSES])
    names = [classes[at][:40].replace("$", r"\$") for at in kept]  # Matplotlib reads $ as mathematics.
    predicted = decisions.argmax(axis=1)[:, None] == kept
    figures = (
        _bars(names, precisions[kept], by_class[kept]),
        _confusion_matrix(names, signs[:, kept] > 0, predicted),
        _curves(names, precisions[kept], signs[:, kept], decisions[:, kept]),
    )
    plots = [_as_png(figure) for figure in figures]
    for name, plot in zip(PLOTS, plots):
        write_output(store, folder / name, plot)
    return plots


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    for row in rows:
        lines.append("".join(f"<td>{escape('' if cell is None else str(cell))}</td>" for cell in row))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _mistake_tile(mistake: Mistake) -> tiles.Tile:
    missed = "; ".join(mistake.missed())
    wrong = "; ".join(mistake.wrong())
    if missed and wrong:
        caption = f"{missed}, taken for {wrong}"
    else:
        caption = f"Missed {missed}" if missed else f"Wrongly found {wrong}"
    return tiles.Tile(mistake.path, f"{caption} ({mistake.score:.2f})")


def _score_parts(score: Score, plots: list[bytes]) -> list[str]:
    figures = ", ".join(f"{name.replace('_', ' ')} {value:.1f}%" for name, value in score.figures().items())
    parts = [tiles.heading(f"{score.name} on {score.images} images: {figures}")]
    if score.seen:
        parts.append(f"<p>{score.seen} of the images are among its labels, so the score flatters it.</p>")
    if score.confusions:
        parts.append(tiles.heading("The commonest confusions"))
        parts.append(_table(("Label", "Taken for", "Images"), map(astuple, score.confusions)))
    if score.mistakes:
        shown = score.mistakes[:_MAX_MISTAKES]
        parts.append(tiles.heading(f"{len(shown)} of {len(score.mistakes)} mistakes, the surest first"))
        parts.append(tiles.grid([_mistake_tile(mistake) for mistake in shown]))
    parts.append(tiles.heading("Each class, in percent"))
    header = ("Class", "Images", "Recall", "Precision", "Average precision")
    parts.append(_table(header, map(astuple, score.classes)))
    return parts + [f"<p>{tiles.image_tag(plot, 'png', name)}</p>" for name, plot in zip(PLOTS, plots)]


def write_score_report(store: Store, folder: Path, trial: Trial, score: Score) -> None:
    if trial.multi_label:
        by_class = average_precisions(trial.signs, trial.decisions)
    else:
        _, by_class = accuracies(trial.signs, trial.decisions)
    plots = plot_classes(folder, trial.classes, trial.signs, trial.decisions, by_class, store)
    write_output(store, folder / "results.json", json.dumps(asdict(score), indent=1) + "\n")
    write_output(store, folder / "index.html", tiles.page(f"Score of {score.name}", _score_parts(score, plots)))
