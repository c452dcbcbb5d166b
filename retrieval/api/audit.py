"""What is wrong with a data set, and what groups it falls into."""

from retrieval.api.indexing import IndexingMethods


class AuditMethods(IndexingMethods):
    pass
