"""Captioned thumbnails as HTML that needs no other file, for reports and notebooks."""

import base64
import io
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from typing import NamedTuple

from indexer.boxes import Box
from indexer.decode.photo import decode
from indexer.decode.source import from_bytes, read_source
from indexer.errors import LookalikeError

# Every rule is under .tiles, so that it leaves the rest of a notebook alone.
STYLE = """
.tiles{display:grid;grid-template-columns:repeat(auto-fill,minmax(180px,1fr));gap:16px;align-items:end}
.tiles figure{margin:0;min-width:0}
.tiles figure div{position:relative;width:fit-content}
.tiles img{display:block;margin:0;max-width:100%;max-height:220px;border-radius:6px}
.tiles i{position:absolute;outline:3px solid #ffd23f}
.tiles figcaption{margin-top:4px;overflow-wrap:anywhere}
.tiles a{color:inherit;display:block;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
.tiles.pairs{grid-template-columns:repeat(auto-fill,minmax(min(400px,100%),1fr));align-items:stretch}
.tiles .pair{display:grid;grid-template-columns:1fr 1fr;gap:8px;align-items:end}
.tiles .pair{padding:8px;border:1px solid #8886;border-radius:10px}
"""
_PAGE_STYLE = """
:root{color-scheme:light dark;font:14px/1.4 system-ui,sans-serif}
body{margin:24px}
h2{font-size:16px;overflow-wrap:anywhere}
th,td{padding:2px 16px 2px 0;text-align:left}
p img{max-width:100%}
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Tile(NamedTuple):
    # A path, or the bytes of an image file.
    image: str | bytes
    caption: str
    box: Box | None = None


def image_tag(data: bytes, kind: str, description: str = "") -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _outline(box: Box, width: int, height: int) -> str:
    x, y, w, h = box
    return f'<i style="left:{x / width:.2%};top:{y / height:.2%};width:{w / width:.2%};height:{h / height:.2%}"></i>'


def _picture(tile: Tile, side: int) -> str:
    try:
        source = from_bytes(tile.image) if isinstance(tile.image, bytes) else read_source(tile.image)
        image, facts = decode(source, side * 3 // 4)
    except (LookalikeError, OSError, MemoryError):
        return "No picture to show"
    image.thumbnail((side, side))
    image.info.clear()  # Nothing but the pixels follows a photo into a page.
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=82)
    outline = _outline(tile.box, facts.width, facts.height) if tile.box else ""
    return image_tag(encoded.getvalue(), "jpeg") + outline


def figure(tile: Tile, side: int = 400) -> str:
    link = ""
    if isinstance(tile.image, str) and os.path.isabs(tile.image):
        path = Path(tile.image)
        link = f'<a href="{escape(path.as_uri())}" title="{escape(str(path))}">{escape(path.name)}</a>'
    caption = f"<figcaption><b>{escape(tile.caption)}</b>{link}</figcaption>"
    return f"<figure><div>{_picture(tile, side)}</div>{caption}</figure>"


def grid(tiles: Sequence[Tile], side: int = 400) -> str:
    with ThreadPoolExecutor(4) as pool:
        figures = pool.map(lambda tile: figure(tile, side), tiles)
        return f'<section class="tiles">{"".join(figures)}</section>'


def pair_grid(pairs: Sequence[Sequence[Tile]]) -> str:
    """The tiles of each pair stay side by side."""
    with ThreadPoolExecutor(4) as pool:
        cells = pool.map(lambda pair: f'<div class="pair">{"".join(map(figure, pair))}</div>', pairs)
        return f'<section class="tiles pairs">{"".join(cells)}</section>'


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def page(title: str, parts: Iterable[str]) -> str:
    """A whole document, which can load nothing and run nothing. `parts` are HTML."""
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{escape(title)}</title><style>{_PAGE_STYLE}{STYLE}</style>"
    )
    return "\n".join([head, *parts, ""])
