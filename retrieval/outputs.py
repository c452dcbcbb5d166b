"""Files that a user asks to have written. None goes into a photo folder, or replaces a file that is not Lookalike's.

The cache holds a receipt for each output, with the digest of what was written. A file is Lookalike's while it matches.
"""

import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from indexer.decode.formats import IMAGE_SUFFIXES, suffix_of
from indexer.digests import file_digest
from indexer.errors import LookalikeError
from indexer.locations import StrPath, cache_folder
from indexer.store import catalog
from indexer.store.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image

_PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


def _resolved(path: StrPath) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _refuse_photo_folder(store: Store | None, folder: Path) -> None:
    """Making a folder writes into the nearest one that exists, so that one is judged."""
    if store is None or not store.exists:
        return
    existing = next(one for one in (folder, *folder.parents) if one.exists())
    photos = [str(existing / name) for name in os.listdir(existing) if suffix_of(name) in IMAGE_SUFFIXES]
    with store.reading() as connection:
        if catalog.files_at(connection, photos):
            raise LookalikeError(f"{existing} holds indexed photos, and nothing is written there: name another folder")


def _receipt_of(path: Path) -> Path:
    from xxhash import xxh3_128_hexdigest

    return cache_folder() / "outputs" / xxh3_128_hexdigest(os.fsencode(path))


def _may_replace(path: Path) -> bool:
    """An empty file, as from mktemp, holds nothing to lose."""
    if not path.is_file():
        return False
    if path.stat().st_size == 0:
        return True
    receipt = _receipt_of(path)
    return receipt.is_file() and receipt.read_bytes() == file_digest(path).encode()


def _refuse_other_file(path: Path) -> None:
    if path.exists() and not _may_replace(path):
        raise LookalikeError(
            f"{path} exists, and is not as Lookalike wrote it, so it is never overwritten: choose another name"
        )


def check_output(store: Store | None, file: StrPath) -> Path:
    """Refuses now what `open_output` would refuse later."""
    path = _resolved(file)
    _refuse_other_file(path)
    _refuse_photo_folder(store, path.parent)
    return path


@contextmanager
def open_output(store: Store | None, file: StrPath) -> Iterator[BinaryIO]:
    """The file appears only when it is whole."""
    path = check_output(store, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".lookalike-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as opened:
            if path.exists():
                draft.chmod(path.stat().st_mode)  # A private file stays private.
            yield opened
        digest = file_digest(draft)
        _refuse_other_file(path)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # Without a receipt, the file is merely never replaced.
        receipt = _receipt_of(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(digest)


def write_output(store: Store | None, file: StrPath, content: str | bytes) -> Path:
    """Text is written as UTF-8."""
    with open_output(store, file) as opened:
        opened.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
    return _resolved(file)


def free_name(folder: StrPath, photo: str) -> Path:
    """A JPEG named after the photo, numbered if that name is taken."""
    stem = Path(photo).stem
    names = (Path(folder, f"{stem}-{number}.jpg" if number else f"{stem}.jpg") for number in count())
    return next(name for name in names if not name.exists())


def save_picture(store: Store | None, picture: "Image", file: StrPath) -> Path:
    kind = _PICTURE_FORMATS.get(Path(file).suffix.lower())
    if kind is None:
        raise LookalikeError(f"cannot draw into {file}: end the name in .png, .jpg or .webp")
    if _resolved(file).exists():
        raise LookalikeError(f"{file} exists, and no picture is ever overwritten: choose another name")
    encoded = io.BytesIO()
    picture.save(encoded, kind)
    return write_output(store, file, encoded.getvalue())
