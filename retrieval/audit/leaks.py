"""Pictures that are in another data set too, as they are or edited."""

from collections.abc import Mapping

from indexer.store.store import Store
from retrieval.audit.results import Finding
from retrieval.neighbourhood import similar_pairs, verified

# For a picture's three nearest neighbours in the other set.
_MIN_SIMILARITIES = (0.3, 0.3, 0.3)


def find_leaks(store: Store, files: Mapping[str, int], other_files: Mapping[str, int]) -> list[Finding]:
    other_paths = {picture: path for path, picture in other_files.items()}
    ids = set(files.values())
    # For each leaked picture, the score and its twin.
    twins = {picture: (1.0, picture) for picture in ids & other_paths.keys()}
    pairs = list(similar_pairs(store, sorted(ids - twins.keys()), sorted(other_paths), _MIN_SIMILARITIES))
    for (picture, other), verdict in zip(pairs, verified(store, pairs, "Looking for leaks")):
        if verdict.match == "copy":
            twins[picture] = max((verdict.score, other), twins.get(picture, (0.0, 0)))
    findings = []
    for path, picture in files.items():
        if picture in twins:
            score, twin = twins[picture]
            findings.append(Finding(path, "leak", score, picture, other=other_paths[twin]))
    return findings
