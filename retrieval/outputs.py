"""Files that a user asks to have written."""

import os
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.store import catalog
from indexer.store.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image


def output_folder(store: Store, folder: StrPath) -> Path:
    """Creates the folder, unless that, or writing in it, would touch a folder of indexed photos."""
    path = Path(os.path.realpath(os.path.expanduser(folder)))
    existing = next(one for one in (path, *path.parents) if one.exists())
    with store.reading() as connection:
        names = (name for name in os.listdir(existing) if suffix_of(name) in IMAGE_SUFFIXES)
        if any(catalog.file_at(connection, str(existing / name)) for name in names):
            raise LookalikeError(f"{existing} holds indexed photos, and nothing is written there: name another folder")
    path.mkdir(parents=True, exist_ok=True)
    return path


def output_file(store: Store, file: StrPath) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(file)))
    if suffix_of(path.name) in IMAGE_SUFFIXES and path.exists():
        raise LookalikeError(f"{path} exists, and no picture is ever overwritten: choose another name")
    return output_folder(store, path.parent) / path.name


def free_name(folder: StrPath, photo: str) -> Path:
    """A JPEG named after the photo, numbered if that name is taken."""
    stem = Path(photo).stem
    names = (Path(folder, f"{stem}-{number}.jpg" if number else f"{stem}.jpg") for number in count())
    return next(name for name in names if not name.exists())


def save_picture(store: Store, picture: "Image", file: StrPath) -> Path:
    if suffix_of(os.fspath(file)) not in (".png", ".jpg", ".jpeg", ".webp"):
        raise LookalikeError(f"cannot draw into {file}: end the name in .png, .jpg or .webp")
    picture.save(path := output_file(store, file))
    return path
