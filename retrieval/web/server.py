"""Puts the gallery together, and listens."""

import os
import socket
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from indexer.errors import LookalikeError, reason_of
from indexer.progress import log
from retrieval.api.operations import Operations
from retrieval.web.api import ROUTES
from retrieval.web.calls import json_response
from retrieval.web.gallery import Gallery
from retrieval.web.guard import Guard, is_loopback
from retrieval.web.tokens import choose_token, opened_in_browser

_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class _PageFiles(StaticFiles):
    """Names the media types itself: the registry of Windows may call .js plain text, which browsers will not run."""

    def file_response(self, full_path: str | os.PathLike[str], *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        response.headers["content-type"] = _MEDIA_TYPES[Path(full_path).suffix]
        response.headers["cache-control"] = "no-cache"  # Or an upgrade would mix old scripts with new ones.
        return response


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_response({"error": error.detail}, error.status_code)
    return json_response({"error": str(error)}, 400)


def create_app(collection: Operations, token: str, host: str = "127.0.0.1") -> ASGIApp:
    page = Mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True))
    handlers = dict.fromkeys((HTTPException, LookalikeError), _error_response)
    app = Starlette(routes=[*ROUTES, page], exception_handlers=handlers)
    app.state.gallery = Gallery(collection, is_loopback(host))
    return Guard(app, token)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise LookalikeError(f"cannot listen on {host}:{port} ({reason_of(error)}): try another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _name_in_address(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def serve(collection: Operations, host: str, port: int, token: str | None, browse: bool) -> None:
    collection.outline()  # Refuses a collection whose settings are damaged.
    token = choose_token(token, collection.path)
    config = uvicorn.Config(create_app(collection, token, host), log_level="warning", access_log=False, ws="none")
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        address = f"http://{_name_in_address(host)}:{listener.getsockname()[1]}/?{urlencode({'token': token})}"
        log.warning("The gallery is at %s (Ctrl-C stops it)", address)
        with opened_in_browser(address) if browse else nullcontext():
            uvicorn.Server(config).run([listener])
