"""Every route of the JSON API."""

from retrieval.web.routes import classifying, duplicates, files, folders, photos, searching

ROUTES = (
    *photos.ROUTES,
    *files.ROUTES,
    *searching.ROUTES,
    *duplicates.ROUTES,
    *classifying.ROUTES,
    *folders.ROUTES,
)
