"""What the search for duplicates asks of the collection."""

from sqlalchemy import Connection, func, select

from indexer.store.schema import files


def pictures_with_several_files(connection: Connection) -> list[int]:
    query = select(files.c.picture).where(files.c.picture > 0).group_by(files.c.picture).having(func.count() > 1)
    return list(connection.scalars(query))
