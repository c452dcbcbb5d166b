"""The files and folders that lie among photos and are none."""

import os

from indexer.locations import lineage

# Recycle bins, the thumbnails and snapshots of NAS boxes, and what Windows leaves in a folder.
_NAMES = frozenset(
    {
        *("$recycle.bin", "recycler", "recycled", "#recycle", "@recycle", "network trash folder", "lost+found"),
        *("@eadir", "@__thumb", "@transcode", "#snapshot", "@recently-snapshot", "@sharesnap", "__macosx"),
        *("system volume information", "desktop.ini", "thumbs.db"),
    }
)
# Lightroom's previews and masks, and Capture One's.
_PREVIEW_SUFFIXES = (".lrdata", ".lrcat-data", ".cop", ".cot", ".cof")
# The libraries of Apple Photos, iPhoto, Aperture, Capture One and Lightroom.
_LIBRARY_SUFFIXES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".cocatalog")
_LIGHTROOM_LIBRARY = ".lrlibrary"
_ORIGINALS = ("originals", "masters")


def is_clutter(name: str) -> bool:
    """Hidden names are, too."""
    lowered = name.lower()
    return name[0] == "." or lowered in _NAMES or lowered.endswith(_PREVIEW_SUFFIXES)


def holds_only_originals(folder: str) -> bool:
    """Whether this is a level of an application's library at which all but the originals are previews."""
    parent, name = os.path.split(folder.lower())
    return name.endswith(_LIBRARY_SUFFIXES) or parent.endswith(_LIGHTROOM_LIBRARY)


def is_originals_folder(name: str) -> bool:
    return name.lower() in _ORIGINALS


def in_application_library(path: str) -> bool:
    """Deleting such a file behind the application's back would damage its library."""
    return any(folder.lower().endswith((*_LIBRARY_SUFFIXES, _LIGHTROOM_LIBRARY)) for folder in lineage(path))
