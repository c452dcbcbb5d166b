"""Puts the gallery together, and listens."""

import secrets
import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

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
from retrieval.collection import Collection
from retrieval.web.api import Api, json_response
from retrieval.web.guard import Guard, is_loopback

_SHORTEST_TOKEN = 8


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_response({"error": error.detail}, error.status_code)
    return json_response({"error": str(error)}, 400)


def create_app(collection: Collection, host: str = "127.0.0.1", token: str | None = None) -> ASGIApp:
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    handlers = dict.fromkeys((HTTPException, LookalikeError), _error_response)
    return Guard(Starlette(routes=[*Api(collection).routes(), page], exception_handlers=handlers), host, token)


def serve(collection: Collection, host: str, port: int, token: str | None, browse: bool) -> None:
    if token and len(token) < _SHORTEST_TOKEN:
        raise LookalikeError(f"a token needs at least {_SHORTEST_TOKEN} characters: leave it out to get a random one")
    if not is_loopback(host):
        token = token or secrets.token_urlsafe(18)
    collection.info()  # A damaged or newer collection is refused here, not at each request.
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise LookalikeError(f"cannot listen on {host}:{port} ({reason_of(error)}): try another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token, safe='')}" if token else "")
    log.warning("The gallery is at %s (Ctrl-C stops it)", address)
    if browse:
        webbrowser.open(address)
    config = uvicorn.Config(create_app(collection, host, token), log_level="warning", access_log=False, ws="none")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
