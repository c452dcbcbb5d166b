"""Verifies everything that a collection stores, and repairs what can be derived again."""

from dataclasses import dataclass

from indexer.errors import DamageError
from indexer.store import catalog
from indexer.store.database import FILE_NAME
from indexer.store.store import Store
from indexer.sync import repair
from indexer.sync.extraction import Hardware
from retrieval.classify.training import repair_classifiers


@dataclass(frozen=True)
class CheckReport:
    ok: bool
    images: int
    repaired: list[str]
    problems: list[str]


def check(store: Store, device: str) -> CheckReport:
    store.require_existence()
    try:
        return _checked(store, device)
    except DamageError as error:
        return CheckReport(False, 0, [], [str(error)])


def _checked(store: Store, device: str) -> CheckReport:
    with store.locked():
        if faults := store.database.faults():
            advice = "restore it from a backup, or index again into a new collection"
            raise DamageError(f"{FILE_NAME} is damaged ({faults[0]}): {advice}")
        repaired = repair.repair_settings(store)
        settings = store.settings()
        if settings is None:
            return CheckReport(True, 0, repaired, [])
        features = store.features_for(settings)
        described, unreadable = repair.repair_features(store, features, Hardware(device))
        rebuilt = repair.repair_indexes(store, features)
        retrained, untrainable = repair_classifiers(store, device)
    with store.reading() as connection:
        images = catalog.count_pictures(connection)
    problems = unreadable + untrainable
    return CheckReport(not problems, images, repaired + described + rebuilt + retrained, problems)
