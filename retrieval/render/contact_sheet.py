"""Results as one HTML file that needs no other."""

import base64
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from typing import NamedTuple

from indexer.boxes import Box
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.store.store import Store
from retrieval.duplicates.results import DuplicateGroup
from retrieval.images import open_photo
from retrieval.outputs import output_file
from retrieval.search.results import Hit

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Lookalike</title><style>
:root{color-scheme:light dark;font:14px/1.4 system-ui,sans-serif}body{margin:24px}
h2{font-size:16px;overflow-wrap:anywhere}
section{display:grid;grid-template-columns:repeat(auto-fill,minmax(220px,1fr));gap:16px;align-items:end}
figure{margin:0}figure div{position:relative;width:fit-content}
img{display:block;max-width:100%;max-height:220px;border-radius:6px}
i{position:absolute;outline:3px solid #ffd23f}figcaption{margin-top:4px}
a{color:inherit;display:block;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
</style>"""


class _Tile(NamedTuple):
    image: str | bytes
    caption: str
    box: Box | None = None


def _figure(store: Store, tile: _Tile) -> str:
    try:
        image, facts = open_photo(store, tile.image, 400)
        image.save(buffer := io.BytesIO(), "JPEG", quality=82)
        picture = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
        if tile.box:
            shares = zip(("left", "top", "width", "height"), tile.box, (facts.width, facts.height) * 2)
            picture += f'<i style="{";".join(f"{name}:{edge / side:.2%}" for name, edge, side in shares)}"></i>'
    except LookalikeError:
        picture = "Offline or unreadable"
    link = ""
    if isinstance(tile.image, str):
        path = Path(os.path.abspath(tile.image))
        link = f'<a href="{escape(path.as_uri())}" title="{escape(str(path))}">{escape(path.name)}</a>'
    return f"<figure><div>{picture}</div><figcaption><b>{escape(tile.caption)}</b>{link}</figcaption></figure>"


def _write(store: Store, target: StrPath, sections: Sequence[tuple[str, list[_Tile]]]) -> Path:
    path = output_file(store, target)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as page, ThreadPoolExecutor(4) as pool:
        page.write(_HEAD if sections else _HEAD + "<p>Nothing was found.</p>")
        for title, tiles in sections:
            page.write(f"<h2>{escape(title)}</h2><section>")
            page.writelines(pool.map(lambda tile: _figure(store, tile), tiles))
            page.write("</section>\n")
    return path


def search_sheet(store: Store, target: StrPath, results: Sequence[tuple[str | bytes | None, list[Hit]]]) -> Path:
    """`results` pairs each query image, if there is one, with its hits."""
    sections = []
    for image, hits in results:
        tiles = [_Tile(hit.path, f"{hit.rank}. {hit.score:.3f}", hit.box) for hit in hits]
        if hits:
            sections.append((f"Like {hits[0].query}", ([_Tile(image, "Query")] if image else []) + tiles))
    return _write(store, target, sections)


def duplicates_sheet(store: Store, target: StrPath, groups: Sequence[DuplicateGroup]) -> Path:
    sections = [
        (
            f"Group {number}: {len(group.paths)} files, best first",
            [_Tile(one.path, f"{one.width}x{one.height}, {one.size / 1000:.0f} kB") for one in group.pictures],
        )
        for number, group in enumerate(groups, 1)
    ]
    return _write(store, target, sections)
