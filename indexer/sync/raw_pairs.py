"""A RAW file and the JPEG that the camera made of it are one photo. A name alone does not prove that they are."""

import os
from collections.abc import Iterator, Mapping
from importlib.util import find_spec

from indexer.crawl import Survey, size_in
from indexer.features.fingerprint import Fingerprint, show_the_same
from indexer.features.jobs import Described, Job
from indexer.progress import log, progress_bar
from indexer.store import catalog
from indexer.store.store import Store
from indexer.workers.extraction import extract, in_order


def _true_pairs(found: Survey, twins: Mapping[str, str]) -> Iterator[str]:
    """The RAW files that show the same as their twin."""
    fingerprint = Fingerprint()
    jobs = [Job(os.fsencode(path), size=size_in(found.stamps[path])) for pair in twins.items() for path in pair]
    outcomes = in_order(extract([fingerprint], jobs))
    with progress_bar("Pairing RAW files", len(twins)) as advance:
        for path in twins:
            blobs = [
                one.blobs[fingerprint.key] for one in (next(outcomes), next(outcomes)) if isinstance(one, Described)
            ]
            if len(blobs) == 2 and show_the_same(*blobs):
                yield path
            advance(1)
    outcomes.close()


def drop_paired_raws(found: Survey, store: Store | None = None) -> None:
    """Takes them out of the survey. With a store, each pair is opened only once."""
    if not found.raw_twins:
        return
    stamps = {raw: f"{found.stamps[raw]}/{found.stamps[twin]}" for raw, twin in found.raw_twins.items()}
    paired: set[str] = set()
    unrelated: set[str] = set()
    if store:
        with store.reading() as connection:
            paired = {raw for raw, stamp in catalog.known_raw_pairs(connection, stamps).items() if stamp == stamps[raw]}
            rows = catalog.files_at(connection, stamps.keys() - paired)
        unchanged = {path for path, row in rows.items() if row.stamp == found.stamps[path]}
        # One that is indexed stays so, with its labels, even if a JPEG is exported beside it later.
        unrelated = stamps.keys() & unchanged
    undecided = {raw: twin for raw, twin in found.raw_twins.items() if raw not in paired and raw not in unrelated}
    if undecided and find_spec("rawpy") is None:
        message = "%d RAW files beside a JPEG of the same name are left out unread: comparing them needs the extra raw"
        log.warning(message, len(undecided))
        paired.update(undecided)
    elif undecided:
        new_pairs = {raw: stamps[raw] for raw in _true_pairs(found, undecided)}
        paired.update(new_pairs)
        if store:
            with store.writing() as connection:
                catalog.put_raw_pairs(connection, new_pairs)
    for raw in paired:
        del found.stamps[raw]
