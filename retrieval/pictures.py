"""Indexed pictures as people see them: listed, and as pixels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection, select

from indexer.errors import LookalikeError
from indexer.store import catalog
from indexer.store.schema import pictures
from retrieval.results import Picture
from retrieval.search.filters import Filters
from retrieval.session import Session
from retrieval.subject import ImageInput, source_of, unusable

if TYPE_CHECKING:
    from indexer.decode.photo import Photo


def picture_files(connection: Connection, ids: Iterable[int]) -> dict[int, list[Picture]]:
    """An entry for each file of each picture."""
    paths = catalog.paths_of(connection, ids)
    return {
        picture: [Picture(picture, path, row.width, row.height, row.size, row.taken) for path in paths[picture]]
        for picture, row in catalog.picture_rows(connection, paths).items()
    }


def browse(session: Session, filters: Filters) -> list[int]:
    session.settings()
    allowed = filters.allowed(session)
    newest_first = (pictures.c.taken.desc(), pictures.c.id.desc())
    with session.database.reading() as connection:
        query = select(pictures.c.id).where(pictures.c.id.not_in(catalog.orphans())).order_by(*newest_first)
        ids = np.array(connection.scalars(query).all())
    return (ids if allowed is None else ids[np.isin(ids, allowed)]).tolist()


def open_photo(session: Session, image: ImageInput, side: int) -> "Photo":
    """Upright, and at most `side` pixels long."""
    from indexer.decode.photo import decode

    source = source_of(session, image)
    try:
        photo = decode(source, side * 3 // 4)
    except LookalikeError as error:
        raise unusable(source, error) from error
    photo.image.thumbnail((side, side))
    # A plain copy, so that no EXIF or profile follows the pixels into a thumbnail.
    plain = photo.image.copy()
    plain.info.clear()
    return photo._replace(image=plain)
