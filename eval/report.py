"""A benchmark's results as files: figures, plots and a page that shows them."""

import json
from collections.abc import Sequence
from html import escape
from pathlib import Path

from eval.experiment import Result
from retrieval.render.classifier_report import PLOTS


def write_report(folder: Path, results: Sequence[Result], plots: bool) -> None:
    (folder / "results.json").write_text(json.dumps([vars(result) for result in results], indent=1) + "\n")
    columns = ("dataset", "setting", "metric", "value", "images", "complete", "paper", "paper_setting")
    rows = [columns, *([getattr(result, column) for column in columns] for result in results)]
    table = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    images = "".join(f'<p><img src="{name}" alt="{name}"></p>' for name in PLOTS if plots)
    page = (
        f'<!doctype html><meta charset="utf-8"><title>Benchmark</title><table cellpadding="6">{table}</table>{images}'
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
