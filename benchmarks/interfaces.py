"""Times each operation as a command, in Python and over HTTP, in a small collection and in a large one.

python -m benchmarks.interfaces --data DATA --work SCRATCH

DATA and SCRATCH are those of `benchmarks.speed`. A command starts cold, and the other two have answered before.
The synthetic files are empty, so `duplicates` compares none of them, and names thousands on standard error.
"""

import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.gallery import serving
from benchmarks.speed import large_collection, synthetic_files
from benchmarks.table import main, row
from benchmarks.timing import medians, ours, timed
from retrieval import Collection

_CLASSIFIER = "any"
_BOX = (100, 50, 200, 200)


class Operation(NamedTuple):
    title: str
    # Each is None where that interface lacks the operation.
    command: str | None
    call: Callable[[Collection], object] | None
    route: str | None


# From the path of a query photo and its id as an upload.
Operations = Callable[[Path, str], list[Operation]]


def _searches(photo: Path, upload: str) -> list[Operation]:
    search = f"search {shlex.quote(str(photo))}"
    route = f"search?image={upload}"
    box = ",".join(map(str, _BOX))
    return [
        Operation("Search by a photo", search, lambda one: one.search(photo), route),
        Operation(
            "... since a year",
            f"{search} --since 2015",
            lambda one: one.search(photo, since=2015),
            f"{route}&since=2015",
        ),
        Operation(
            "... by a label", f"{search} --label a", lambda one: one.search(photo, label="a"), f"{route}&label=a"
        ),
        Operation(
            "... by a box", f"{search} --box {box}", lambda one: one.search(photo, box=_BOX), f"{route}&box={box}"
        ),
        Operation(
            "... and a concept",
            f"{search} --concept dog",
            lambda one: one.search(photo, concept="dog"),
            f"{route}&concept=dog",
        ),
        Operation(
            "Search by a concept", "search --concept dog", lambda one: one.search(concept="dog"), "search?concept=dog"
        ),
        Operation(
            "Explain", f"explain {shlex.quote(str(photo))}", lambda one: one.explain(photo), f"explain?image={upload}"
        ),
        Operation("Why a hit matches", None, lambda one: one.explain(photo, 5), f"why?hit=5&image={upload}"),
        Operation("Understand typed words", None, None, "understand?q=dog+in+Germany+2008"),
        Operation("Search by a name", "list --name 123", lambda one: one.list(name="123"), "named?words=123"),
    ]


_BROWSING = [
    Operation("List everything", "list", lambda one: one.list(), None),
    Operation(
        "List a month",
        "list --since 2012-01 --until 2012-01",
        lambda one: one.list(since="2012-01", until="2012-01"),
        "browse?since=2012-01&until=2012-01",
    ),
    Operation(
        "List a place", "list --place Frankfurt", lambda one: one.list(place="Frankfurt"), "browse?place=Frankfurt"
    ),
    Operation("The timeline", None, lambda one: one.timeline(), "timeline"),
    Operation("One photo's files", None, lambda one: one.files([5]), "photos/5"),
    Operation("Names of folders", None, lambda one: one.folder_names(), "folders"),
    Operation("Overview", None, lambda one: one.outline(), "overview"),
    Operation("Info", "info", lambda one: one.info(), "info"),
    Operation("List classifiers", "classifiers", lambda one: one.classifiers(), "classifiers"),
]

_WHOLE_COLLECTION = [
    Operation(
        "Classify everything",
        f"classify {_CLASSIFIER}",
        lambda one: one.classify(_CLASSIFIER),
        f"predictions?name={_CLASSIFIER}",
    ),
    Operation("Review a classifier", None, None, f"review?name={_CLASSIFIER}"),
    Operation("Train on 30 stored labels", f"train {_CLASSIFIER}", lambda one: one.train(_CLASSIFIER), None),
    Operation("Duplicates", "duplicates", lambda one: one.duplicates(), "duplicates"),
    Operation("Audit", "audit", lambda one: one.audit(), None),
    Operation("Clusters", "clusters", lambda one: one.clusters(), None),
    Operation("Check", "check", lambda one: one.check(), None),
]


def _milliseconds(timer: Callable[[], float]) -> str:
    """Of a repetition, so that no index is built in it. What takes seconds is repeated only once."""
    (median,) = medians(timer, rounds=1 if timer() > 1 else 3)
    return f"{1000 * median:,.0f}"


def _times(arguments: Namespace, count: int, operations: Operations) -> Iterator[tuple[str, str]]:
    path = large_collection(arguments, count)
    photo = min((arguments.data / "voc2012").rglob("*.jpg"))
    with Collection(path, device="cpu") as collection, serving(path) as server:
        collection.index(synthetic_files(arguments, count))
        collection.train(_CLASSIFIER, {picture: "abc"[picture % 3] for picture in range(1, 31)})
        for title, command, call, route in operations(photo, server.upload(photo.read_bytes())):
            timers = (
                command and partial(ours, path, *shlex.split(command)),
                call and partial(timed, partial(call, collection)),
                route and partial(timed, partial(server.get, f"api/{route}")),
            )
            yield title, "; ".join(_milliseconds(timer) if timer else "-" for timer in timers)


def _report(operations: Operations, arguments: Namespace) -> None:
    small = dict(_times(arguments, 1000, operations))
    for title, large in _times(arguments, 100_000, operations):
        row(f"{title}, ms as a command; in Python; over HTTP", f"{small[title]} in 1,000, and {large} in 100,000")


if __name__ == "__main__":
    sections: dict[str, Operations] = {
        "searches": _searches,
        "browsing": lambda *_: _BROWSING,
        "whole": lambda *_: _WHOLE_COLLECTION,
    }
    main(__doc__, {name: partial(_report, operations) for name, operations in sections.items()}, "data")
