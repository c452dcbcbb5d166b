"""Short names for things that must not be mixed up, and digests of whole files."""

from pathlib import Path

import msgspec
import xxhash


def short_digest(*values: object) -> str:
    """Eight hexadecimal digits that change whenever one of the values does."""
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(values))[:8]


def file_digest(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
