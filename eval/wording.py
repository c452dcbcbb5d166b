"""Results in words, for the terminal and the report."""

from collections.abc import Sequence

from eval.experiment import Result


def _figure(result: Result) -> str:
    text = f"{result.value:.1f}%"
    if result.interval:
        text += f" [{result.interval[0]:.1f}, {result.interval[1]:.1f}]"
    if "out_of_four" in result.details:
        text += f" ({result.details['out_of_four']:.2f} of 4)"
    return text


def _scope(result: Result) -> str:
    return f"all {result.images} images" if result.complete else f"a part, {result.images} images"


def _published(result: Result) -> str:
    return f"{result.paper} on the full set ({result.paper_setting})"


def result_line(result: Result) -> str:
    line = f"{result.dataset} {result.metric} {_figure(result)} on {_scope(result)}; {result.setting}"
    return f"{line}; paper: {_published(result)}" if result.paper else line


def class_line(result: Result) -> str | None:
    """Only a classifier with several labels a photo has one."""
    if result.metric != "mAP" or "queries" in result.details:
        return None
    return ", ".join(f"{label} {value}" for label, value in result.details.items())


def _comparison_rows(results: Sequence[Result]) -> list[list[str]]:
    """A header, then a row for each setting with a column for each metric."""
    metrics = list(dict.fromkeys(result.metric for result in results))
    has_published = any(result.paper for result in results)
    rows = [["setting", *metrics, "on", *(["paper"] if has_published else [])]]
    for setting in dict.fromkeys(result.setting for result in results):
        own = [result for result in results if result.setting == setting]
        figures = {result.metric: _figure(result) for result in own}
        row = [setting, *(figures.get(metric, "") for metric in metrics), _scope(own[0])]
        if has_published:
            row.append(_published(own[0]) if own[0].paper else "")
        rows.append(row)
    return rows


def comparison_lines(results: Sequence[Result]) -> list[str]:
    rows = _comparison_rows(results)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def _remarks_on(result: Result) -> list[str]:
    found = [f"Note: {note}." for note in result.notes]
    if result.interval:
        found.append(f"In brackets: the 95% confidence interval over {result.details['queries']} queries.")
    if result.boxes:
        found.append(
            f"{result.method}: of the boxes for right labels, {result.boxes['centre_on_object']:.1f}% have their "
            f"centre on the object, and {result.boxes['iou_above_half']:.1f}% have an IoU above 0.5."
        )
    return found


def remarks(results: Sequence[Result]) -> list[str]:
    """What a reader of these figures should know, each thing once."""
    return list(dict.fromkeys(remark for result in results for remark in _remarks_on(result)))
