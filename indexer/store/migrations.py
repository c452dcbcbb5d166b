"""The steps from each older format to the next. They run in one transaction, with the change of version."""

import zlib
from collections.abc import Callable

import msgspec
from sqlalchemy import Connection

from indexer.errors import DamageError
from indexer.features.feature_set import FeatureSet
from indexer.features.orientation import Orientation
from indexer.features.regions import RegionCodes
from indexer.presets import PRESETS, Recipe
from indexer.progress import log

# Imported for the tables that they declare.
from indexer.store import classifiers, duplicates, metadata, schema, words  # noqa: F401
from indexer.store.documents import read_document
from indexer.store.features import pictures_without
from indexer.store.settings import NAME, Settings, set_complete, write_settings


def create_tables(connection: Connection) -> None:
    """Those that are missing."""
    schema.metadata.create_all(connection)


class _Format1Settings(msgspec.Struct):
    recipe: Recipe
    text: bool = False


def _format_1_settings(connection: Connection) -> _Format1Settings | None:
    """Damaged ones are told from the names of the stored features."""
    try:
        return read_document(connection, NAME, _Format1Settings)
    except DamageError:
        names = set(connection.exec_driver_sql("SELECT DISTINCT part FROM features").scalars())
        for recipe in PRESETS.values():
            if f"{recipe.key}/descriptor" in names:
                return _Format1Settings(recipe, "siglip" in names)
        raise DamageError("the collection's settings are damaged: restore it from a backup") from None


def _file_features_by_key(connection: Connection, features: FeatureSet) -> None:
    """Format 1 filed them under the recipe's key. Tests pin the keys, since a changed feature must not inherit them."""
    run = connection.exec_driver_sql
    prefix = features.recipe.key
    # The orientation was the first of four fields of the regions, after MessagePack's one-byte header.
    regions = (f"{prefix}/regions",)
    run("DELETE FROM features WHERE part = ? AND checksum != crc32(CAST(data AS BLOB))", regions)
    run(
        "INSERT INTO features (picture, part, checksum, data) "
        "SELECT picture, ?, crc32(substr(data, 2, 1)), substr(data, 2, 1) FROM features WHERE part = ?",
        (features[Orientation].key, *regions),
    )
    run(
        "UPDATE features SET part = ?, data = without_turns(data), checksum = crc32(without_turns(data)) "
        "WHERE part = ?",
        (features[RegionCodes].key, *regions),
    )
    for feature in features:
        if feature.name in ("descriptor", "patches", "attributes", "fingerprint", "text"):
            old_name = "siglip" if feature.name == "text" else f"{prefix}/{feature.name}"
            run("UPDATE features SET part = ? WHERE part = ?", (feature.key, old_name))
    # What is left belongs to an unfinished conversion.
    keys = tuple(feature.key for feature in features)
    run(f"DELETE FROM features WHERE part NOT IN ({', '.join('?' * len(keys))})", keys)


def _to_format_2(connection: Connection) -> None:
    log.info("Upgrading the collection to format 2, once")
    run = connection.exec_driver_sql
    driver = connection.connection.driver_connection
    assert driver
    driver.create_function("crc32", 1, zlib.crc32)
    driver.create_function("without_turns", 1, lambda blob: b"\x93" + blob[2:])
    driver.create_function("classifier_checksum", 2, classifiers.checksum_of)
    run("ALTER TABLE classifiers ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0")
    create_tables(connection)
    run("INSERT INTO vanished SELECT picture, x'', strftime('%s') FROM released JOIN pictures ON id = picture")
    run("DROP TABLE released")
    # Format 1 remembered a lack of memory as a fault of the file, and this release reads more kinds of file.
    run("UPDATE files SET stamp = '' WHERE picture IS NULL")
    run("DELETE FROM documents WHERE name LIKE 'index/%'")
    old = _format_1_settings(connection)
    if old:
        settings = Settings(old.recipe, optional=("text",) if old.text else ())
        write_settings(connection, settings)
        features = FeatureSet(settings.recipe, settings.optional)
        _file_features_by_key(connection, features)
        set_complete(connection, frozenset(one.key for one in features if not pictures_without(connection, one)))
        run(
            "UPDATE classifiers SET description = json_set(description, '$.recipe', ?) "
            "WHERE CASE WHEN json_valid(description) THEN json_extract(description, '$.recipe') END = ?",
            (features.key, old.recipe.key),
        )
    run("UPDATE classifiers SET checksum = classifier_checksum(CAST(description AS TEXT), CAST(weights AS BLOB))")


# The first takes format 1 to format 2, and so on.
MIGRATIONS: list[Callable[[Connection], None]] = [_to_format_2]
