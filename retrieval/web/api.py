"""The JSON API. docs/gallery.md lists the routes."""

import heapq
import json
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import msgspec
from anyio.to_thread import run_sync
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from indexer.errors import LookalikeError
from indexer.locations import usable_cores
from retrieval.api.operations import Operations
from retrieval.classify.results import Prediction
from retrieval.filters.registry import FILTERS
from retrieval.search.criteria.concept import vocabulary
from retrieval.search.criteria.registry import CRITERIA
from retrieval.web.images import MAX_UPLOAD_BYTES, THUMBNAIL_SIDES, Images, picture_id

MAX_RESULTS = 1000
_MAX_EXAMPLES = 50
_FILTERS = [option.name for option in FILTERS]
_CRITERIA = [option.name for option in CRITERIA]


class Training(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    labels: dict[str, str | list[str]]
    method: str = "linear"


def json_response(content: object, status: int = 200) -> Response:
    """Escaped to ASCII, since a file name may hold bytes that UTF-8 cannot."""
    return Response(json.dumps(content, default=vars), status, {"cache-control": "no-store"}, "application/json")


def _number(query: QueryParams, name: str, default: int) -> int:
    text = query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 6 and 1 <= int(text) <= MAX_RESULTS):
        raise HTTPException(400, f"{name} must lie between 1 and {MAX_RESULTS}")
    return int(text)


def _given(query: QueryParams, *names: str) -> dict[str, Any]:
    if any("\0" in value for value in query.values()):
        raise HTTPException(400, "a parameter holds a NUL character")
    return {name: query[name] for name in names if query.get(name)}


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the upload is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MB")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD_BYTES:
            raise too_large
    return bytes(body)


class Api:
    def __init__(self, collection: Operations) -> None:
        self._collection, self._images = collection, Images(collection)
        # Thumbnails queue apart from searches, so that scrolling never holds one up.
        self._decoders = anyio.Semaphore(usable_cores())
        self._workers = anyio.CapacityLimiter(max(4, usable_cores()))

    def routes(self) -> list[Route]:
        def route(method: str, path: str, answer: Callable[..., object]) -> Route:
            return Route(f"/api/{path}", self._endpoint(answer), methods=[method])

        return [
            route("GET", "search", self.search),
            route("POST", "search", self.search),
            Route("/api/photos/{image}/thumbnail", self.thumbnail),
            route("GET", "photos/{image}", lambda query, image: self._images.facts(image)),
            route("GET", "photos", self.photos),
            route("GET", "browse", lambda query: self._collection.browse(**_given(query, *_FILTERS))),
            route("GET", "info", self.info),
            route("GET", "folders", self.folders),
            route("GET", "concepts", lambda query: list(vocabulary()["words"])),
            route("POST", "uploads", lambda query, body: {"id": self._images.add_upload(body)}),
            route("GET", "explain", self.explain),
            route("GET", "duplicates", lambda query: self._collection.duplicates(scenes=query.get("scenes") == "1")),
            route("GET", "classifiers", lambda query: self._collection.classifiers()),
            route("POST", "classifiers", self.train),
            route("DELETE", "classifiers", lambda query: self._collection.delete_classifier(query.get("name", ""))),
            route("GET", "labels", lambda query: self._collection.labels(query.get("name", ""))),
            route("GET", "predictions", self.predictions),
        ]

    def _endpoint(self, answer: Callable[..., object]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            arguments = {**request.path_params, **({"body": await _body(request)} if request.method == "POST" else {})}
            return await run_sync(
                lambda: json_response(answer(request.query_params, **arguments)), limiter=self._workers
            )

        return endpoint

    def info(self, query: QueryParams) -> object:
        return {**vars(self._collection.info()), "max_upload_bytes": MAX_UPLOAD_BYTES}

    def folders(self, query: QueryParams) -> object:
        """The folders of a spread of the photos, as suggestions for the filter."""
        ids = self._collection.browse()
        return sorted({os.path.dirname(one.path) for one in self._collection.pictures(ids[:: 1 + len(ids) // 5000])})

    def photos(self, query: QueryParams) -> object:
        return self._collection.pictures(map(picture_id, query.get("ids", "").split(",")[:MAX_RESULTS]))

    def search(self, query: QueryParams, body: bytes | None = None) -> object:
        resolve, given = self._images.resolve, _given(query, "feature", *_CRITERIA, *_FILTERS)
        like, unlike = (list(map(resolve, query.getlist(name))) for name in ("like", "unlike"))
        if len(like) + len(unlike) > _MAX_EXAMPLES:
            raise HTTPException(400, f"a search takes at most {_MAX_EXAMPLES} examples")
        if query.get("box"):
            try:
                given["box"] = msgspec.json.decode(f"[{query['box']}]", type=tuple[int, int, int, int])
            except msgspec.MsgspecError:
                raise HTTPException(400, "a box is four whole numbers: x,y,width,height") from None
        image = body or (resolve(query["image"]) if query.get("image") else None)
        return self._collection.search(
            image, top=_number(query, "top", 10), like=like, unlike=unlike, copies=False, **given
        )

    def explain(self, query: QueryParams) -> object:
        other = self._images.resolve(query["other"]) if query.get("other") else None
        return self._collection.explain(
            self._images.resolve(query.get("image", "")), other, top=_number(query, "top", 5)
        )

    def train(self, query: QueryParams, body: bytes) -> object:
        try:
            training = msgspec.json.decode(body, type=Training)
        except msgspec.MsgspecError as error:
            raise LookalikeError(f"expected JSON with name and labels: {error}") from error
        labels = {picture_id(image): names for image, names in training.labels.items()}
        return self._collection.train(training.name, labels, method=training.method)

    def predictions(self, query: QueryParams) -> object:
        top, by_label = _number(query, "top", 60), defaultdict[str, dict[int | None, Prediction]](dict)
        for one in self._collection.predictions(query.get("name", "")):
            for label in one.labels or [one.label]:
                by_label[label].setdefault(one.id, one)
        return [
            {
                "label": label,
                "count": len(found),
                "photos": heapq.nlargest(top, found.values(), key=lambda one: one.score),
            }
            for label, found in sorted(by_label.items())
        ]

    async def thumbnail(self, request: Request) -> Response:
        name, side = request.path_params["image"], THUMBNAIL_SIDES[request.query_params.get("size") == "large"]
        digest = await run_sync(self._images.digest, name)
        # The same id means another photo in another collection, so browsers must ask each time.
        headers = {"etag": f'"{digest}-{side}"', "cache-control": "private, no-cache"}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(None, 304, headers)
        if (data := self._images.cached(digest, side)) is None:
            async with self._decoders:
                if await request.is_disconnected():  # Scrolled past while it waited.
                    return Response(None, 204)
                data = await run_sync(self._images.render, name, digest, side)
        return Response(data, headers=headers, media_type="image/jpeg")
