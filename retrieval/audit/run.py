"""Runs every check that applies to a data set."""

from collections.abc import Mapping

from indexer.store.store import Store
from retrieval.audit.leaks import find_leaks
from retrieval.audit.outliers import find_outliers
from retrieval.audit.results import PROBLEMS, Finding
from retrieval.duplicates.groups import find_duplicates
from retrieval.scope import Scope

_DUPLICATE_SCORES = {"exact": 1.0, "copy": 0.9}


def audit(
    store: Store, scope: Scope, labels: Mapping[str | int, Mapping[str, int]] | None, against: Scope | None
) -> list[Finding]:
    """By problem, and the surest first within each."""
    files = scope.described_files(store)
    findings = find_outliers(store, files) + _find_duplicates(store, scope)
    if labels is not None:
        from retrieval.audit.labels import find_wrong_labels

        findings += find_wrong_labels(store, files, labels)
    if against is not None:
        findings += find_leaks(store, files, against.described_files(store))
    return sorted(findings, key=lambda finding: (PROBLEMS.index(finding.problem), -finding.score, finding.path))


def _find_duplicates(store: Store, scope: Scope) -> list[Finding]:
    """Every file but the keeper: a copy skews a data set even if it has metadata of its own."""
    return [
        Finding(picture.path, "duplicate", _DUPLICATE_SCORES[group.kind], picture.id, other=group.paths[0])
        for group in find_duplicates(store, scope)
        for picture in group.pictures[1:]
    ]
