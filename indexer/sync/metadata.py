"""Brings up to date what is known of files apart from their content."""

from indexer.crawl import Survey
from indexer.store.store import Store
from indexer.sync.report import IndexReport


def refresh_metadata(store: Store, found: Survey, report: IndexReport) -> None:
    """Runs last in every `index`, under the writer's lock."""
