"""What is wrong with a data set, and what groups it falls into."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.presets import Recipe
from indexer.progress import log
from indexer.store import catalog
from retrieval.api.base import Paths, listed_paths
from retrieval.api.duplicates import DuplicateMethods
from retrieval.render.notebook import Results

if TYPE_CHECKING:
    from retrieval.audit.results import Cluster, Finding
    from retrieval.classify.labels import LabelSource


class AuditMethods(DuplicateMethods):
    def audit(
        self,
        *folders: Paths,
        labels: "LabelSource | None" = None,
        against: Paths | None = None,
        preset: str | Recipe | None = None,
    ) -> "list[Finding]":
        """Suspected wrong labels, outliers, leaks from `against`, and duplicates, the surest first within each.

        The data set is `folders`, or else the labelled images, or else the whole collection. All are indexed first.
        """
        from retrieval.audit.run import audit
        from retrieval.classify.labels import read_labels
        from retrieval.scope import Scope

        signs = None if labels is None else read_labels(labels)
        own = listed_paths(folders)
        others = [] if against is None else listed_paths([against])
        if signs is not None and not own:
            own = self._labelled_paths(labels, signs)
        self._bring_up_to_date([*own, *others], preset)
        own_paths = self._stored_paths(own)
        other_paths = self._stored_paths(others)
        if shared := set(own_paths) & set(other_paths):
            raise LookalikeError(f"{min(shared)} cannot be audited against itself")
        other_scope = Scope(other_paths, without=own_paths) if others else None
        return Results(audit(self._store, Scope(own_paths, without=other_paths), signs, other_scope))

    def clusters(
        self, *folders: Paths, count: int | None = None, preset: str | Recipe | None = None
    ) -> "list[Cluster]":
        """Groups the images of `folders`, or of the whole collection, by what they show. The largest comes first.

        Without `count`, it takes the number of clusters that separates the images best.
        """
        from retrieval.clusters import MAX_CLUSTERS, find_clusters
        from retrieval.scope import Scope

        if count is not None and not 1 <= count <= MAX_CLUSTERS:
            raise LookalikeError(f"the number of clusters must lie between 1 and {MAX_CLUSTERS}, not {count}")
        paths = listed_paths(folders)
        self._bring_up_to_date(paths, preset)
        return Results(find_clusters(self._store, Scope(self._stored_paths(paths)), count))

    def write_audit_sheet(self, target: StrPath, findings: "Sequence[Finding]") -> Path:
        """One HTML file that shows each finding beside the image that explains it."""
        from retrieval.render.contact_sheet import audit_sheet

        return audit_sheet(self._store, target, findings)

    def write_clusters_sheet(self, target: StrPath, clusters: "Sequence[Cluster]") -> Path:
        """One HTML file that shows the most typical images of each cluster."""
        from retrieval.render.contact_sheet import clusters_sheet

        return clusters_sheet(self._store, target, clusters)

    def _labelled_paths(self, labels: "LabelSource | None", signs: Mapping[str | int, object]) -> list[StrPath]:
        if isinstance(labels, str | os.PathLike) and os.path.isdir(os.path.expanduser(labels)):
            return [labels]
        if not signs:
            raise LookalikeError("the labels name no image")
        with self._store.reading() as connection:
            files = catalog.paths_of(connection, [key for key in signs if isinstance(key, int)])
        of_ids = [path for paths in files.values() for path in paths]
        return [*of_ids, *(key for key in signs if isinstance(key, str))]

    def _bring_up_to_date(self, paths: Sequence[StrPath], preset: str | Recipe | None) -> None:
        if paths:
            for problem in self.ensure_indexed(paths, preset=preset).failed:
                log.warning("Left out %s: %s", problem.path, problem.reason)
