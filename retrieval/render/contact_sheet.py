"""Results as one HTML file that needs no other."""

import base64
import io
import os
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from indexer.boxes import Box
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.parallel import parallel_map
from indexer.store.store import Store
from retrieval.audit.results import PROBLEMS, Cluster, Finding
from retrieval.duplicates.results import DuplicateGroup
from retrieval.images import open_photo
from retrieval.outputs import check_output, open_output
from retrieval.search.results import Hit

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Lookalike</title><style>
:root{color-scheme:light dark;font:14px/1.4 system-ui,sans-serif}body{margin:24px}
h2{font-size:16px;overflow-wrap:anywhere}
section{display:grid;grid-template-columns:repeat(auto-fill,minmax(220px,1fr));gap:16px;align-items:end}
figure{margin:0;min-width:0}figure div{position:relative;width:fit-content}
img{display:block;max-width:100%;max-height:220px;border-radius:6px}
.pairs{grid-template-columns:repeat(auto-fill,minmax(min(456px,100%),1fr))}
.pair{display:grid;grid-template-columns:1fr 1fr;gap:8px;align-items:end;
padding:8px;border:1px solid #8886;border-radius:10px}
i{position:absolute;outline:3px solid #ffd23f}figcaption{margin-top:4px}
a{color:inherit;display:block;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
</style>"""
_THUMBNAIL_SIDE = 400
# Beyond these, a page grows too large for a browser. Its headings say what is left out.
_MAX_FINDINGS = 200
_MAX_CLUSTER_IMAGES = 12
_MAX_GROUP_FILES = 50
_PROBLEM_TITLES = {"label": "Suspected labels", "outlier": "Outliers", "leak": "Leaks", "duplicate": "Duplicates"}
_OTHER_CAPTIONS = {"outlier": "Its nearest image", "leak": "In the other set", "duplicate": "The keeper"}


class _Tile(NamedTuple):
    image: str | bytes
    caption: str
    box: Box | None = None


class _Section(NamedTuple):
    title: str
    # A cell holds one tile, or two that stand side by side.
    cells: list[list[_Tile]]


def _picture(store: Store, tile: _Tile) -> str:
    try:
        image, facts = open_photo(store, tile.image, _THUMBNAIL_SIDE)
    except LookalikeError:
        return "Offline or unreadable"
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=82)
    picture = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
    if tile.box is None:
        return picture
    left, top, width, height = tile.box
    position = f"left:{left / facts.width:.2%};top:{top / facts.height:.2%}"
    size = f"width:{width / facts.width:.2%};height:{height / facts.height:.2%}"
    return f'{picture}<i style="{position};{size}"></i>'


def _figure(store: Store, tile: _Tile) -> str:
    link = ""
    if isinstance(tile.image, str):
        path = Path(os.path.abspath(tile.image))
        link = f'<a href="{escape(path.as_uri())}" title="{escape(str(path))}">{escape(path.name)}</a>'
    caption = f"<figcaption><b>{escape(tile.caption)}</b>{link}</figcaption>"
    return f"<figure><div>{_picture(store, tile)}</div>{caption}</figure>"


def _cell(store: Store, tiles: Sequence[_Tile]) -> str:
    figures = "".join(_figure(store, tile) for tile in tiles)
    return figures if len(tiles) == 1 else f'<div class="pair">{figures}</div>'


def _write(store: Store, target: StrPath, sections: Sequence[_Section]) -> Path:
    path = check_output(store, target)
    cells = parallel_map(lambda tiles: _cell(store, tiles), (cell for section in sections for cell in section.cells))
    with open_output(store, path) as file, io.TextIOWrapper(file, "utf-8", "backslashreplace") as page:
        page.write(_HEAD if sections else _HEAD + "<p>Nothing was found.</p>")
        for section in sections:
            kind = "pairs" if any(len(cell) > 1 for cell in section.cells) else "singles"
            page.write(f'<h2>{escape(section.title)}</h2><section class="{kind}">')
            page.writelines(next(cells) for _ in section.cells)
            page.write("</section>\n")
    return path


def _counted(total: int, limit: int) -> str:
    return str(total) if total <= limit else f"the first {limit} of {total}"


def search_sheet(store: Store, target: StrPath, results: Sequence[tuple[str | bytes | None, list[Hit]]]) -> Path:
    """`results` pairs each query image, if there is one, with its hits."""
    sections = []
    for image, hits in results:
        if hits:
            cells = [[_Tile(image, "Query")]] if image else []
            cells += [[_Tile(hit.path, f"{hit.rank}. {hit.score:.3f}", hit.box)] for hit in hits]
            sections.append(_Section(f"Like {hits[0].query}", cells))
    return _write(store, target, sections)


def duplicates_sheet(store: Store, target: StrPath, groups: Sequence[DuplicateGroup]) -> Path:
    sections = []
    for number, group in enumerate(groups, 1):
        cells = []
        for picture in group.pictures[:_MAX_GROUP_FILES]:
            role, reason = group.role_of(picture.path)
            size = f"{picture.width}x{picture.height}, {picture.size / 1000:.0f} kB"
            caption = f"{role.capitalize()}: {size}. {reason or ''}" if role else size
            cells.append([_Tile(picture.path, caption)])
        sections.append(_Section(f"Group {number}: {_counted(len(group.paths), _MAX_GROUP_FILES)} files", cells))
    return _write(store, target, sections)


def audit_sheet(store: Store, target: StrPath, findings: Sequence[Finding]) -> Path:
    sections = []
    for problem in PROBLEMS:
        found = [finding for finding in findings if finding.problem == problem]
        if found:
            title = f"{_PROBLEM_TITLES[problem]}: {_counted(len(found), _MAX_FINDINGS)}"
            sections.append(_Section(title, [_finding_tiles(finding) for finding in found[:_MAX_FINDINGS]]))
    return _write(store, target, sections)


def _finding_tiles(finding: Finding) -> list[_Tile]:
    if finding.problem == "label":
        caption = f"{finding.score:.2f}: {finding.relabelling}"
        other_caption = f"Labelled {finding.likelier}"
    else:
        caption = f"{finding.score:.2f}"
        other_caption = _OTHER_CAPTIONS[finding.problem]
    tile = _Tile(finding.path, caption)
    return [tile, _Tile(finding.other, other_caption)] if finding.other else [tile]


def clusters_sheet(store: Store, target: StrPath, clusters: Sequence[Cluster]) -> Path:
    sections = []
    for number, cluster in enumerate(clusters, 1):
        name = f"Cluster {number} ({cluster.name})" if cluster.name else f"Cluster {number}"
        cells = [[_Tile(path, "")] for path in cluster.paths[:_MAX_CLUSTER_IMAGES]]
        sections.append(_Section(f"{name}: {_counted(len(cluster.paths), _MAX_CLUSTER_IMAGES)} images", cells))
    return _write(store, target, sections)
