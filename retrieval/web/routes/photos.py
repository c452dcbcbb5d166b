"""What the collection holds: in all, by date, and photo by photo."""

import os

from starlette.exceptions import HTTPException

from indexer.locations import is_within
from retrieval.filters.registry import FILTERS
from retrieval.pictures import Picture
from retrieval.web.calls import MAX_RESULTS, MAX_UPLOAD_BYTES, Call, route
from retrieval.web.images import is_upload, picture_id
from retrieval.web.routes.folders import can_index
from retrieval.web.routes.searching import SEARCH_PARAMETERS

_PHOTOS_SAMPLED = 5000


def info(call: Call) -> object:
    return {**vars(call.collection.info()), "max_upload_bytes": MAX_UPLOAD_BYTES}


def overview(call: Call) -> object:
    """What the page needs for every view."""
    return {
        **vars(call.collection.outline()),
        "run": call.gallery.run,
        "can_index": can_index(call),
        "max_upload_bytes": MAX_UPLOAD_BYTES,
        "filters": [{"name": option.name, "help": option.help} for option in FILTERS],
        "criteria": SEARCH_PARAMETERS,
    }


def browse(call: Call) -> object:
    return call.collection.browse(**call.filters())


def timeline(call: Call) -> object:
    return call.collection.timeline(**call.filters())


def folders(call: Call) -> object:
    """The folders of a spread of the photos, as suggestions for the filter."""
    ids = call.collection.browse()
    sample = call.collection.pictures(ids[:: 1 + len(ids) // _PHOTOS_SAMPLED])
    return sorted({os.path.dirname(picture.path) for picture in sample})


def photos(call: Call) -> object:
    ids = [picture_id(text) for text in call.text("ids").split(",")[:MAX_RESULTS]]
    return [files[0] for files in call.collection.files(ids, **call.filters()).values()]


def _offline_folder(call: Call, files: list[Picture]) -> str | None:
    """The folder whose absence explains that none of the files is there."""
    if any(os.path.isfile(file.path) for file in files):
        return None
    for root in call.collection.outline().offline:
        if any(is_within(file.path, {root}) for file in files):
            return root
    return None


def photo(call: Call) -> object:
    name = call.text("image")
    if is_upload(name):
        upload = call.images.upload(name)
        return {"id": name, "path": None, "width": upload.width, "height": upload.height, "files": []}
    files = call.collection.files([picture_id(name)], **call.filters()).get(picture_id(name))
    if not files:
        raise HTTPException(404, "the collection holds no such photo")
    return {
        **vars(files[0]),
        "files": [
            {**vars(file), "folder": os.path.dirname(file.path), "present": os.path.isfile(file.path)} for file in files
        ],
        "offline_folder": _offline_folder(call, files),
    }


ROUTES = (
    route("GET", "info", info),
    route("GET", "overview", overview),
    route("GET", "browse", browse),
    route("GET", "timeline", timeline),
    route("GET", "folders", folders),
    route("GET", "photos", photos),
    route("GET", "photos/{image}", photo),
)
