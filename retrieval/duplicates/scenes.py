"""Groups the shots and edits of one scene. Every member is a verified match of its group's central picture."""

import os
from collections.abc import Iterator

from indexer.store import duplicates as tables
from indexer.store.store import Store
from retrieval.duplicates.files import SeenFiles
from retrieval.duplicates.matches import Matches
from retrieval.duplicates.results import DuplicateGroup
from retrieval.neighbourhood import similar_pairs
from retrieval.pictures import Picture, picture_files
from retrieval.scope import Scope

# For a picture's five nearest neighbours. An edit may be unlike its original, and still be nearest to it.
_MIN_SIMILARITIES = (0.3, 0.55, 0.65, 0.65, 0.65)
_REASON = "They show one scene. None is a spare copy."


def find_scenes(store: Store, scope: Scope) -> list[DuplicateGroup]:
    ids = set(scope.described_files(store).values())
    targets = None if scope.is_everything else sorted(ids)
    pairs = similar_pairs(store, sorted(ids), targets, _MIN_SIMILARITIES)
    matches = Matches(store, ids)
    matches.verify([pair for pair in pairs if pair[1] in ids])
    scenes = list(_scenes(matches))
    matches.save()
    with store.reading() as connection:
        grouped = {picture for scene in scenes for picture in scene}
        repeated = ids.intersection(tables.pictures_with_several_files(connection))
        scenes += [{picture} for picture in repeated - grouped]
        entries = picture_files(connection, grouped | repeated)
        dismissed = tables.dismissed_pictures(connection, as_scene=True)
    groups = []
    for scene in scenes:
        pictures = _distinct_files([entry for one in scene for entry in entries.get(one, ()) if entry.path in scope])
        if len(pictures) > 1 and not scene <= dismissed:
            paths = [picture.path for picture in pictures]
            groups.append(DuplicateGroup(paths, "scene", pictures, extras=[], reason=_REASON, kept={}, spare_bytes=0))
    return sorted(groups, key=lambda group: group.paths[0])


def _scenes(matches: Matches) -> Iterator[set[int]]:
    """The best connected pictures become centres. A match of a match joins only if it matches the centre too."""
    taken: set[int] = set()
    for centre in sorted(matches.of, key=lambda picture: (-len(matches.of[picture]), picture)):
        if centre in taken:
            continue
        scene = {centre}
        joining = matches.of[centre] - taken
        while joining:
            scene |= joining
            reached = set().union(*(matches.of[picture] for picture in joining)) - scene - taken
            matches.verify([(centre, picture) for picture in reached])
            joining = matches.of[centre] - scene - taken
        if len(scene) > 1:
            taken |= scene
            yield scene


def _distinct_files(pictures: list[Picture]) -> list[Picture]:
    """By date, each file under one of its names. Files that are away stay, since a scene is only for looking at."""
    seen = SeenFiles()
    distinct = []
    for picture in sorted(pictures, key=lambda one: (one.taken or "", one.path)):
        try:
            is_new = seen.add(picture, os.stat(picture.path))
        except OSError:
            is_new = True
        if is_new:
            distinct.append(picture)
    return distinct
