"""Results as one HTML file that needs no other."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from indexer.locations import StrPath
from indexer.store.store import Store
from retrieval.audit.results import PROBLEMS, Cluster, Finding
from retrieval.duplicates.results import DuplicateGroup
from retrieval.outputs import check_output, open_output
from retrieval.render.tiles import Tile, grid, heading, page, pair_grid
from retrieval.search.results import Hit

# Beyond these, a page grows too large for a browser. Its headings say what is left out.
_MAX_FINDINGS = 200
_MAX_CLUSTER_IMAGES = 12
_MAX_GROUP_FILES = 50
_PROBLEM_TITLES = {"label": "Suspected labels", "outlier": "Outliers", "leak": "Leaks", "duplicate": "Duplicates"}
_OTHER_CAPTIONS = {"outlier": "Its nearest image", "leak": "In the other set", "duplicate": "The keeper"}


def _write(store: Store, target: StrPath, sections: Iterable[str]) -> Path:
    """One section at a time, since thousands of them need not fit into memory."""
    path = check_output(store, target)
    is_empty = True
    with open_output(store, path) as file:
        file.write(page("Lookalike", []).encode())
        for section in sections:
            file.write(section.encode(errors="backslashreplace") + b"\n")
            is_empty = False
        if is_empty:
            file.write(b"<p>Nothing was found.</p>\n")
    return path


def _counted(total: int, limit: int) -> str:
    return str(total) if total <= limit else f"the first {limit} of {total}"


def search_sheet(store: Store, target: StrPath, results: Sequence[tuple[str | bytes | None, list[Hit]]]) -> Path:
    """`results` pairs each query image, if there is one, with its hits."""
    return _write(store, target, (_search_section(image, hits) for image, hits in results if hits))


def _search_section(image: str | bytes | None, hits: Sequence[Hit]) -> str:
    tiles = [Tile(image, "Query")] if image else []
    tiles += [Tile(hit.path, f"{hit.rank}. {hit.score:.3f}", hit.box) for hit in hits]
    return heading(f"Like {hits[0].query}") + grid(tiles)


def duplicates_sheet(store: Store, target: StrPath, groups: Sequence[DuplicateGroup]) -> Path:
    return _write(store, target, (_group_section(number, group) for number, group in enumerate(groups, 1)))


def _group_section(number: int, group: DuplicateGroup) -> str:
    tiles = []
    for picture in group.pictures[:_MAX_GROUP_FILES]:
        role, reason = group.role_of(picture.path)
        size = f"{picture.width}x{picture.height}, {picture.size / 1000:.0f} kB"
        tiles.append(Tile(picture.path, f"{role.capitalize()}: {size}. {reason or ''}" if role else size))
    return heading(f"Group {number}: {_counted(len(group.paths), _MAX_GROUP_FILES)} files") + grid(tiles)


def audit_sheet(store: Store, target: StrPath, findings: Sequence[Finding]) -> Path:
    by_problem = ([finding for finding in findings if finding.problem == problem] for problem in PROBLEMS)
    return _write(store, target, (_problem_section(found) for found in by_problem if found))


def _problem_section(findings: Sequence[Finding]) -> str:
    title = f"{_PROBLEM_TITLES[findings[0].problem]}: {_counted(len(findings), _MAX_FINDINGS)}"
    return heading(title) + pair_grid([_finding_tiles(finding) for finding in findings[:_MAX_FINDINGS]])


def _finding_tiles(finding: Finding) -> list[Tile]:
    if finding.problem == "label":
        caption = f"{finding.score:.2f}: {finding.relabelling}"
        other_caption = f"Labelled {finding.likelier}"
    else:
        caption = f"{finding.score:.2f}"
        other_caption = _OTHER_CAPTIONS[finding.problem]
    tile = Tile(finding.path, caption)
    return [tile, Tile(finding.other, other_caption)] if finding.other else [tile]


def clusters_sheet(store: Store, target: StrPath, clusters: Sequence[Cluster]) -> Path:
    return _write(store, target, (_cluster_section(number, cluster) for number, cluster in enumerate(clusters, 1)))


def _cluster_section(number: int, cluster: Cluster) -> str:
    name = f"Cluster {number} ({cluster.name})" if cluster.name else f"Cluster {number}"
    tiles = [Tile(path, "") for path in cluster.paths[:_MAX_CLUSTER_IMAGES]]
    return heading(f"{name}: {_counted(len(cluster.paths), _MAX_CLUSTER_IMAGES)} images") + grid(tiles)
