"""What the routes of one running gallery share."""

import secrets

import anyio

from indexer.locations import usable_cores
from retrieval.api.operations import Operations
from retrieval.web.images import Images
from retrieval.web.indexing_job import IndexingJob

# A training or a search for duplicates holds one for long, and labels must still be stored meanwhile.
_FEWEST_WORKERS = 8


class Gallery:
    def __init__(self, collection: Operations, is_on_loopback: bool) -> None:
        self.collection = collection
        self.is_on_loopback = is_on_loopback
        # An id never changes its photo while the server runs, so a thumbnail asked for with this may be cached.
        self.run = secrets.token_hex(4)
        self.images = Images(collection)
        self.indexing = IndexingJob(collection)
        self.workers = anyio.CapacityLimiter(max(_FEWEST_WORKERS, usable_cores()))
        # Thumbnails queue apart from the rest, so that scrolling never holds up a search.
        self.decoders = anyio.Semaphore(usable_cores())
