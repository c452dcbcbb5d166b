"""Unpacks the archives in which benchmarks are published, once, into the cache."""

import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

from indexer.digests import short_digest
from indexer.errors import LookalikeError
from indexer.locations import cache_folder
from indexer.progress import log


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip"))


def _unpack_tar(archive: Path, folder: Path) -> None:
    """Only plain files, and only into the folder. Python has no `filter` that would see to this before 3.11.4."""
    with tarfile.open(archive) as tar:
        for member in tar:
            target = (folder / member.name).resolve()
            if not target.is_relative_to(folder.resolve()):
                raise LookalikeError(f"{archive} would write outside its folder ({member.name}), so it is not unpacked")
            source = tar.extractfile(member) if member.isfile() else None
            if source:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)


def _unpack(archive: Path, folder: Path) -> None:
    try:
        if archive.suffix.lower() == ".zip":
            shutil.unpack_archive(archive, folder, "zip")
        else:
            _unpack_tar(archive, folder)
    except (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise LookalikeError(f"cannot unpack {archive} ({error}): download it again") from error


def unpacked(archive: Path) -> Path:
    status = archive.stat()
    key = short_digest(os.fsencode(archive), status.st_size, status.st_mtime_ns)
    folder = cache_folder() / "eval" / f"unpacked-{key}"
    if not folder.exists():
        log.info("Unpacking %s", archive)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="unpacking-") as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            _unpack(archive, draft)
            draft.rename(folder)
    return folder
