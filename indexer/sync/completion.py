"""The one loop that computes whatever known pictures lack: after an upgrade, `--with`, `convert` or damage."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from indexer.features.feature import Feature
from indexer.features.feature_set import FeatureSet
from indexer.features.jobs import Described, Job, Outcome
from indexer.features.orientation import Orientation
from indexer.locations import first_reachable
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.settings import read_settings, set_complete
from indexer.store.store import Store
from indexer.sync.extraction import Hardware, extract_and_save
from indexer.sync.report import Problem


@dataclass
class Completion:
    # The pictures that gained features.
    completed: set[int] = field(default_factory=set)
    # A path of each picture that still lacks some.
    incomplete: list[str] = field(default_factory=list)
    # Of those, the files that are there and cannot be read.
    failed: list[Problem] = field(default_factory=list)


def _lacking(connection: Transaction, features: Sequence[Feature]) -> dict[int, list[Feature]]:
    lacking = defaultdict(list)
    for feature in features:
        for picture in stored.pictures_without(connection, feature):
            lacking[picture].append(feature)
    return lacking


def _jobs(connection: Transaction, orientation: Orientation, ids: Sequence[int]) -> list[Job]:
    """For the pictures that can be reached."""
    rows = catalog.picture_rows(connection, ids)
    blobs = stored.blobs_of(connection, orientation, ids)
    turns = dict(zip(blobs, orientation.decode(list(blobs.values())).tolist()))
    jobs = []
    for picture, paths in catalog.paths_of(connection, ids).items():
        if path := first_reachable(paths):
            jobs.append(Job(os.fsencode(path), turns=turns.get(picture), size=rows[picture].size))
    return jobs


def _compute(
    store: Store,
    features: FeatureSet,
    missing: Sequence[Feature],
    ids: Sequence[int],
    hardware: Hardware,
    done: Completion,
) -> None:
    with store.reading() as connection:
        jobs = _jobs(connection, features[Orientation], ids)

    def save(outcomes: list[Outcome]) -> None:
        blobs = {}
        for outcome in outcomes:
            if isinstance(outcome, Described):
                blobs[outcome.digest] = outcome.blobs
            else:
                done.failed.append(Problem(os.fsdecode(jobs[outcome.number].path), outcome.reason))
        with store.writing() as connection:
            # By digest: a file that has been edited meanwhile must not lend its features to its old picture.
            found = catalog.ids_of_digests(connection, blobs)
            stored.put_features(connection, {picture: blobs[digest] for digest, picture in found.items()})
        done.completed.update(found.values())

    extract_and_save(missing, jobs, features.side, hardware, save)


def complete(store: Store, features: FeatureSet, hardware: Hardware) -> Completion:
    """The caller holds the writer's lock. Features that the settings call complete are not looked at."""
    with store.reading() as connection:
        settings = read_settings(connection)
        known_complete = settings.complete if settings else frozenset()
        doubtful = [feature for feature in features if feature.key not in known_complete]
        lacking = _lacking(connection, doubtful)
    done = Completion()
    if not doubtful:
        return done
    groups = defaultdict(list)
    for picture, missing in lacking.items():
        groups[tuple(feature.key for feature in missing)].append(picture)
    for ids in groups.values():
        _compute(store, features, lacking[ids[0]], ids, hardware, done)
    with store.writing() as connection:
        lacking = _lacking(connection, doubtful) if lacking else {}
        unfinished = {feature.key for missing in lacking.values() for feature in missing}
        set_complete(connection, known_complete | {feature.key for feature in doubtful} - unfinished)
        done.incomplete = [paths[0] for paths in catalog.paths_of(connection, lacking).values()]
    return done
