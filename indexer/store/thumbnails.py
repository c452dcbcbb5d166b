"""Thumbnails kept in the collection's folder."""

from collections.abc import Iterable
from pathlib import Path


def forget(folder: Path, digests: Iterable[bytes]) -> None:
    """Of pictures that the collection has forgotten."""
    forgotten = {digest.hex() for digest in digests}
    for path in (folder / "thumbnails").glob("*") if forgotten else ():
        if path.name[:32] in forgotten:
            path.unlink(missing_ok=True)
