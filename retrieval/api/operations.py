"""All areas together."""

from retrieval.api.audit import AuditMethods
from retrieval.api.classifying import ClassifyingMethods
from retrieval.api.datasets import DatasetMethods
from retrieval.api.duplicates import DuplicateMethods
from retrieval.api.listing import ListingMethods
from retrieval.api.pictures import PictureMethods
from retrieval.api.searching import SearchingMethods


class Operations(
    SearchingMethods, AuditMethods, DatasetMethods, ClassifyingMethods, DuplicateMethods, ListingMethods, PictureMethods
):
    """Everything that a `Collection` does but serve the gallery, which is built on this."""
