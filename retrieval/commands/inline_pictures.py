"""Thumbnails inside the terminal."""

import base64
import io
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from indexer.errors import LookalikeError

if TYPE_CHECKING:
    from PIL.Image import Image

    from retrieval.collection import Collection

_ROWS = 8
_KITTY_CHUNK = 4096


def protocol_for(wanted: bool | None) -> str | None:
    """Unasked, only terminals known to draw real images get any. When asked, the others get coloured blocks."""
    if wanted is False or not (wanted or sys.stdout.isatty()):
        return None
    terminal, program = os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", "")
    if not terminal.startswith(("screen", "tmux")):
        if terminal in ("xterm-kitty", "xterm-ghostty"):
            return "kitty"
        if program in ("iTerm.app", "WezTerm", "mintty") or os.environ.get("KONSOLE_VERSION", "") >= "2204":
            return "iterm"
    return "blocks" if wanted else None


def _blocks(image: "Image") -> str:
    import numpy as np

    height = 3 * _ROWS
    pixels = np.asarray(image.resize((min(72, max(1, round(height * image.width / image.height))), height)))
    cells = np.dstack([pixels[::2], pixels[1::2]]).tolist()
    cell = "\x1b[38;2;{};{};{};48;2;{};{};{}m\u2580"
    return "\n".join("".join(cell.format(*colours) for colours in row) + "\x1b[0m" for row in cells)


def encoded(image: "Image", protocol: str) -> str:
    if protocol == "blocks":
        return _blocks(image)
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    data = base64.b64encode(buffer.getvalue()).decode()
    if protocol == "iterm":
        return f"\x1b]1337;File=inline=1;size={buffer.tell()};height={_ROWS}:{data}\a"
    return "".join(
        f"\x1b_G{'' if start else f'a=T,f=100,q=2,r={_ROWS},'}m={int(start + _KITTY_CHUNK < len(data))};"
        f"{data[start : start + _KITTY_CHUNK]}\x1b\\"
        for start in range(0, len(data), _KITTY_CHUNK)
    )


def inline_pictures(collection: "Collection", paths: Sequence[str], wanted: bool | None) -> Iterator[str]:
    """For each path, the lines to print before it: empty where there is no picture to show."""
    if not (protocol := protocol_for(wanted)):
        yield from [""] * len(paths)
        return

    def picture(path: str) -> str:
        try:
            return encoded(collection.thumbnail(path, 256), protocol) + "\n"
        except LookalikeError:
            return ""

    pool = ThreadPoolExecutor(4)
    try:
        yield from pool.map(picture, paths)
    finally:
        pool.shutdown(cancel_futures=True)
