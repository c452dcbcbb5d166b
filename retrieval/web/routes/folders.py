"""Adding and refreshing folders, for a browser on the gallery's own machine."""

import os

import msgspec
from starlette.exceptions import HTTPException

from indexer.errors import LookalikeError
from retrieval.web.calls import Call, PathText, route
from retrieval.web.guard import is_loopback

_MOST_SUGGESTIONS = 50
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


class Indexing(msgspec.Struct, forbid_unknown_fields=True):
    folder: PathText | None = None


def can_index(call: Call) -> bool:
    """Whoever may add a folder may read every photo on the machine, so a visitor through a proxy may not."""
    request = call.request
    came_through_proxy = any(name in request.headers for name in _PROXY_HEADERS)
    return call.gallery.is_on_loopback and is_loopback(request.url.hostname or "") and not came_through_proxy


def _require_own_machine(call: Call) -> None:
    if not can_index(call):
        raise HTTPException(403, "folders can be added only on the gallery's own machine: run lookalike index there")


def progress(call: Call) -> object:
    _require_own_machine(call)
    return call.gallery.indexing.state


def _checked_path(typed: str) -> str:
    path = os.path.expanduser(typed)
    if not os.path.isabs(path):
        raise LookalikeError("give the folder's whole path, such as ~/Pictures")
    if not os.path.exists(path):
        raise LookalikeError(f"there is no folder {path}: check the path, or connect its drive")
    return path


def start(call: Call) -> object:
    _require_own_machine(call)
    folder = call.json(Indexing).folder
    call.gallery.indexing.start([] if folder is None else [_checked_path(folder)])
    return call.gallery.indexing.state


def subfolders(call: Call) -> object:
    """The folders that a half-typed path may mean."""
    _require_own_machine(call)
    parent, beginning = os.path.split(call.text("path"))
    try:
        with os.scandir(os.path.expanduser(parent)) as entries:
            names = sorted(entry.name for entry in entries if entry.name.startswith(beginning) and entry.is_dir())
    except OSError:
        return []
    return [os.path.join(parent, name) for name in names if not name.startswith(".")][:_MOST_SUGGESTIONS]


ROUTES = (
    route("GET", "indexing", progress),
    route("POST", "indexing", start),
    route("GET", "subfolders", subfolders),
)
