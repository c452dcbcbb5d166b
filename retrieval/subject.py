"""An image that someone asks about, with its features: stored ones if it is indexed, else computed now."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from indexer.crawl import stamp_of
from indexer.decode.source import Source, from_bytes, read_source
from indexer.errors import LookalikeError, UnreadableError, reason_of
from indexer.features.regions import Regions
from indexer.locations import StrPath, canonical
from indexer.presets import Recipe
from indexer.store import catalog, parts
from retrieval.session import Session

# A path, the bytes of an image file, the id of an indexed picture, or a file already read.
ImageInput = StrPath | bytes | int | Source


@dataclass(frozen=True)
class Subject:
    # Its path, or "-" for bytes.
    name: str
    width: int
    height: int
    parts: dict[str, bytes]
    picture: int | None = None

    def regions(self, recipe: Recipe) -> Regions:
        return Regions(recipe, [self.parts["descriptor"]], [self.parts["regions"]])


def source_of(session: Session, image: ImageInput) -> Source:
    if isinstance(image, bytes | Source):
        return from_bytes(image) if isinstance(image, bytes) else image
    path = path_of(session, image) if isinstance(image, int) else canonical(image)
    try:
        return read_source(path)
    except (OSError, UnreadableError) as error:
        raise UnreadableError(f"cannot read {path} ({reason_of(error)}): give the path of an image file") from error


def path_of(session: Session, picture: int) -> str:
    with session.database.reading() as connection:
        paths = catalog.paths_of(connection, [picture]).get(picture)
    if not paths:
        raise LookalikeError(f"the collection holds no picture {picture}")
    return next(filter(os.path.exists, paths), paths[0])


def _stored(session: Session, recipe: Recipe, name: str, picture: int | None) -> Subject | None:
    if picture is None:
        return None
    with session.database.reading() as connection:
        row = catalog.picture_rows(connection, [picture]).get(picture)
        stored = parts.read_parts(connection, recipe, picture)
    return Subject(name, row.width, row.height, stored, picture) if row and stored else None


def _picture_at(session: Session, path: str) -> int | None:
    with session.database.reading() as connection:
        row = catalog.file_at(connection, path)
    return row.picture if row and os.path.isfile(path) and row.stamp == stamp_of(os.stat(path)) else None


def subject_of(session: Session, recipe: Recipe, image: ImageInput) -> Subject:
    if isinstance(image, int):
        known = _stored(session, recipe, path_of(session, image), image)
    elif not isinstance(image, bytes | Source):
        known = _stored(session, recipe, path := canonical(image), _picture_at(session, path))
    else:
        known = None
    if known:
        return known
    source = source_of(session, image)
    with session.database.reading() as connection:
        picture = catalog.ids_of_digests(connection, [source.digest]).get(source.digest)
    return _stored(session, recipe, source.name, picture) or _described(session, recipe, source)


def _described(session: Session, recipe: Recipe, source: Source) -> Subject:
    from indexer.features.extractor import Extractor

    key = (recipe, source.digest, source.name)
    if (last := session.last_described) and last[0] == key:
        return last[1]
    extractor = Extractor(recipe, session.engine)
    with ThreadPoolExecutor(1) as pool:
        decoding = pool.submit(extractor.engine.load, [source], extractor.side)
        extractor.prepare()
    pixels, (facts,) = decoding.result()
    if isinstance(facts, LookalikeError):
        raise unusable(source, facts)
    subject = Subject(source.name, facts.width, facts.height, extractor.describe(pixels, [facts])[0])
    session.last_described = (key, subject)
    return subject


def unusable(source: Source, error: LookalikeError) -> UnreadableError:
    return UnreadableError(f"cannot use {'the image' if source.name == '-' else source.name}: {error}")
