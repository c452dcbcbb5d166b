"""Filters by what a classifier says: "CLASSIFIER=LABEL", or a label that only one classifier has."""

from retrieval.classify.predicting import pictures_labelled
from retrieval.filters.selection import Request, Selection


def select(request: Request) -> Selection:
    return Selection(pictures_labelled(request.store, request.device, request.value, request.among))
