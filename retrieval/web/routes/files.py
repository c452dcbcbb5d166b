"""Pixels and files: thumbnails, originals, archives of several, and uploads."""

import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import quote

from anyio.to_thread import run_sync
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from indexer.decode.source import Source
from retrieval.web.calls import MAX_RESULTS, Call, route
from retrieval.web.images import THUMBNAIL_SIDES, Images, picture_id

_BLOCK_BYTES = 1 << 20


def _etag(digest: bytes, side: int) -> str:
    return f'"{digest.hex()}-{side}"'


def _jpeg_response(call: Call, jpeg: bytes, etag: str, is_final: bool = True) -> Response:
    # In another run of the server, the same id may mean another collection's photo.
    is_lasting = is_final and call.text("run") == call.gallery.run
    headers = {"etag": etag, "cache-control": "private, max-age=86400" if is_lasting else "private, no-cache"}
    if call.request.headers.get("if-none-match") == etag:
        return Response(None, 304, headers)
    return Response(jpeg, 200, headers, "image/jpeg")


def _kept_thumbnail(call: Call, side: int) -> Response | None:
    digest = call.images.digest(call.text("image"))
    jpeg = call.images.kept_thumbnail(digest, side)
    return _jpeg_response(call, jpeg, _etag(digest, side)) if jpeg else None


def _new_thumbnail(call: Call, side: int) -> Response:
    name = call.text("image")
    digest = call.images.digest(name)
    try:
        return _jpeg_response(call, call.images.render_thumbnail(name, side), _etag(digest, side))
    except HTTPException:
        # The file is away. A thumbnail of another size is better than none.
        for other_side in sorted(THUMBNAIL_SIDES.values(), reverse=True):
            if jpeg := call.images.kept_thumbnail(digest, other_side):
                return _jpeg_response(call, jpeg, _etag(digest, other_side), is_final=False)
        raise


async def thumbnail(request: Request) -> Response:
    call = Call(request)
    side = THUMBNAIL_SIDES.get(call.text("size"), THUMBNAIL_SIDES["small"])
    kept = await run_sync(_kept_thumbnail, call, side)
    if kept:
        return kept
    async with call.gallery.decoders:
        if await request.is_disconnected():  # Scrolled past while it waited.
            return Response(None, 204)
        return await run_sync(_new_thumbnail, call, side)


def _blocks(source: Source) -> Iterator[bytes]:
    with source.open() as file:
        while block := file.read(_BLOCK_BYTES):
            yield block


def _attachment(content: Iterator[bytes], name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return StreamingResponse(
        content, 200, {"content-disposition": disposition, "cache-control": "no-store"}, media_type
    )


def original(call: Call) -> Response:
    """`path` only chooses among the picture's own files."""
    source = call.images.original(call.text("image"), call.text("path"))
    response = _attachment(_blocks(source), os.path.basename(source.name), "application/octet-stream")
    response.headers["content-length"] = str(source.size)
    return response


class _Pipe(io.RawIOBase):
    """Collects what zipfile writes, so that an archive is sent while it is being made."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        data = bytes(self._written)
        self._written.clear()
        return data


def _free_name(path: str, taken: set[str]) -> str:
    """Unlike the names before it, even on a disk that ignores letter case."""
    file = PurePath(os.path.basename(path).replace("\\", "_").encode(errors="replace").decode())
    name = file.name
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{file.stem} ({number}){file.suffix}"
    taken.add(name.casefold())
    return name


def _archive(images: Images, paths_by_id: dict[int, str]) -> Iterator[bytes]:
    pipe = _Pipe()
    names: set[str] = set()
    missing = []
    with zipfile.ZipFile(pipe, "w") as archive:
        for picture, path in paths_by_id.items():
            try:
                source = images.original(str(picture), path)
            except HTTPException as error:
                missing.append(f"{error.detail}\n")
                continue
            entry = zipfile.ZipInfo.from_file(source.name, _free_name(source.name, names), strict_timestamps=False)
            with archive.open(entry, "w") as packed:
                for block in _blocks(source):
                    packed.write(block)
                    yield pipe.drain()
        if missing:
            archive.writestr("MISSING.txt", "".join(missing).encode(errors="replace"))
    yield pipe.drain()


def download(call: Call) -> Response:
    ids = [picture_id(text) for text in call.text("ids").split(",")]
    if len(ids) > MAX_RESULTS:
        raise HTTPException(400, f"a download holds at most {MAX_RESULTS} photos")
    files_by_id = call.collection.files(ids, **call.filters())
    paths_by_id = {picture: files[0].path for picture, files in files_by_id.items()}
    return _attachment(_archive(call.images, paths_by_id), "photos.zip", "application/zip")


def upload(call: Call) -> object:
    return {"id": call.images.add_upload(call.body)}


ROUTES = (
    Route("/api/photos/{image}/thumbnail", thumbnail),
    route("GET", "photos/{image}/original", original),
    route("GET", "download", download),
    route("POST", "uploads", upload),
)
