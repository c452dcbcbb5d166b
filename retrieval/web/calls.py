"""Turns a plain function of a `Call` into a route of the JSON API."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from anyio.to_thread import run_sync
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from retrieval.api.operations import Operations
from retrieval.filters.registry import FILTERS
from retrieval.web.gallery import Gallery
from retrieval.web.images import Images

MAX_RESULTS = 1000
MAX_UPLOAD_BYTES = 64 << 20

Body = TypeVar("Body")
# No NUL, and of the surrogates only those that stand for a byte.
PathText = Annotated[str, msgspec.Meta(pattern=r"^[^\x00\ud800-\udc7f\udd00-\udfff]*$")]


def json_response(content: object, status: int = 200) -> Response:
    """Escaped to ASCII, since a file name may hold bytes that UTF-8 cannot."""
    return Response(json.dumps(content, default=vars), status, {"cache-control": "no-store"}, "application/json")


@dataclass(frozen=True)
class Call:
    """One request. Its methods check what they read, and refuse it with status 400."""

    request: Request
    body: bytes = b""

    @property
    def gallery(self) -> Gallery:
        return self.request.app.state.gallery

    @property
    def collection(self) -> Operations:
        return self.gallery.collection

    @property
    def images(self) -> Images:
        return self.gallery.images

    def text(self, name: str) -> str:
        """A parameter from the path or the query. Empty if it is not given."""
        value = self.request.path_params.get(name) or self.request.query_params.get(name, "")
        if "\0" in value:
            raise HTTPException(400, "a parameter holds a NUL character")
        return value

    def texts(self, name: str) -> list[str]:
        return self.request.query_params.getlist(name)

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self.text(name) for name in names if self.text(name)}

    def filters(self) -> dict[str, Any]:
        return self.given(one.name for one in FILTERS)

    def number(self, name: str, default: int) -> int:
        try:
            number = int(self.text(name) or default)
        except ValueError:
            raise HTTPException(400, f"{name} must be a whole number") from None
        if not 1 <= number <= MAX_RESULTS:
            raise HTTPException(400, f"{name} must lie between 1 and {MAX_RESULTS}")
        return number

    def json(self, shape: type[Body]) -> Body:
        try:
            # The standard parser, because it lets the undecodable bytes of a file name through.
            return msgspec.convert(json.loads(self.body), shape)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise HTTPException(400, f"the body is not the JSON that this route takes: {error}") from None


async def _read_body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the upload is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MB")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD_BYTES:
            raise too_large
    return bytes(body)


def route(method: str, path: str, answer: Callable[[Call], object]) -> Route:
    """`answer` runs in a thread. What it returns is sent as JSON, unless it is a response already."""

    def respond(call: Call) -> Response:
        result = answer(call)
        return result if isinstance(result, Response) else json_response(result)

    async def endpoint(request: Request) -> Response:
        call = Call(request, await _read_body(request) if method == "POST" else b"")
        return await run_sync(respond, call, limiter=call.gallery.workers)

    return Route(f"/api/{path}", endpoint, methods=[method])
