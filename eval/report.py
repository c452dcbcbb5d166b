"""A benchmark's results as files: the figures, and a page that shows them with what went wrong."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from pathlib import Path

from eval.experiment import Outcome
from eval.wording import comparison_lines, remarks
from retrieval.outputs import check_output, write_output
from retrieval.render import tiles

_FIGURES = "results.json"
_PAGE = "index.html"


def check_report(folder: Path) -> None:
    """Refuses before the work what would be refused after it."""
    for name in (_FIGURES, _PAGE):
        check_output(None, folder / name)


def write_report(folder: Path, outcomes: Sequence[Outcome]) -> None:
    results = [result for outcome in outcomes for result in outcome.results]
    write_output(None, folder / _FIGURES, json.dumps([asdict(result) for result in results], indent=1) + "\n")
    table = "\n".join(comparison_lines(results))
    parts = [tiles.heading(results[0].dataset), f"<pre>{escape(table)}</pre>"]
    parts += [f"<p>{escape(remark)}</p>" for remark in remarks(results)]
    for outcome in outcomes:
        if outcome.illustrations:
            parts += [tiles.heading(outcome.results[0].setting), *outcome.illustrations]
    write_output(None, folder / _PAGE, tiles.page(f"Benchmark {results[0].dataset}", parts))
