"""The gallery's token: where it comes from, and how it reaches a browser unseen."""

import html
import os
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from indexer.errors import LookalikeError

_TOKEN_FILE = "gallery-token"
_SHORTEST_TOKEN = 8


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def choose_token(given: str | None, collection_folder: Path) -> str:
    """The given token, or else the collection's own, which is kept so that open tabs outlive a restart."""
    if given:
        if len(given) < _SHORTEST_TOKEN:
            raise LookalikeError(f"a token needs at least {_SHORTEST_TOKEN} characters: leave it out for a random one")
        return given
    path = collection_folder / _TOKEN_FILE
    with suppress(OSError, UnicodeError):
        kept = path.read_text("ascii").strip()
        if len(kept) >= _SHORTEST_TOKEN:
            return kept
    token = secrets.token_urlsafe(24)
    # A read-only collection gets a new token at each start.
    with suppress(OSError), open(path, "w", encoding="ascii", opener=_open_privately) as file:
        file.write(token)
    return token


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Every user can read a browser's command line, so the browser gets a private file that leads on to the address."""
    with tempfile.TemporaryDirectory(prefix="lookalike-") as private_folder:
        page = Path(private_folder, "open.html")
        link = html.escape(address)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open the gallery</a>',
            encoding="utf-8",
        )
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
