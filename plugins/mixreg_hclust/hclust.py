"""Agglomerative hierarchical clustering."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixreg import InputError, Linkage, Schema, registry
from mixreg.references import resolve
from mixreg.summary import Summary
from mixreg_hclust import wording
from mixreg_hclust.agglomeration import agglomerate
from mixreg_hclust.chains import by_chains
from mixreg_hclust.distances import Distances, Rows, condensed, require_matrix, row_offsets
from mixreg_hclust.halves import Half
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.precomputed import Given
from mixreg_hclust.tree import Merges

MOST_ROWS_IN_R = 65_536
SMALL = 1_000
"""Up to this many objects, R's own route is about as quick as any other."""


class HClust(Hierarchy):
    """Agglomerative hierarchical clustering, as R's ``hclust(dist(x))``.

    Parameters
    ----------
    n_clusters : the number of clusters to cut the tree into, or several
    linkage : single (nearest-neighbour), complete (furthest-neighbour), average (between-groups),
        ward.D2 (ward), ward.D, mcquitty, centroid, median, or a plugin's
    metric : euclidean, sqeuclidean, manhattan, maximum, minkowski, canberra, binary, correlation,
        gower (for mixed columns), precomputed (the data are distances), or a plugin's
    height : cut the tree at this height, or several, instead of into n_clusters
    p : the power of the minkowski metric
    standardize : turn each column into z-scores first
    variables : cluster the columns instead of the rows
    r_compat : R's result to the last bit, with centroid and median linkage on unsquared distances
    n_jobs : the number of threads; all cores by default

    Attributes
    ----------
    coefficient_ : the agglomerative coefficient. `Hierarchy` lists the other attributes.
    """

    schema = Schema(parameters="linkage_ ties_as_in_r_ squared_inside_")

    def __init__(
        self,
        n_clusters: Any = 2,
        *,
        linkage: str = "complete",
        metric: str = "euclidean",
        height: Any = None,
        p: float = 2.0,
        standardize: bool = False,
        variables: bool = False,
        r_compat: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.height = height
        self.p = p
        self.standardize = standardize
        self.variables = variables
        self.r_compat = r_compat
        self.n_jobs = n_jobs

    def grow(self, source: Distances) -> Merges:
        linkage, self.squared_inside_ = self._plan(
            isinstance(source, Rows) and source.metric.squared
        )
        self.linkage_ = linkage.name
        n = len(source.names)
        merges: Merges | None = None
        shortcuts = n > SMALL and not self.r_compat
        if linkage.without_matrix and isinstance(source, Rows) and shortcuts:
            r_could_hold_it = _has_room(n) and n <= MOST_ROWS_IN_R
            merges = resolve(linkage.without_matrix)(source, r_could_hold_it)
        if merges is None:
            require_matrix(n)
            merges = self._by_updates(source, linkage, linkage.any_order and shortcuts)
            if self.squared_inside_:
                merges = replace(merges, heights=np.sqrt(merges.heights))
        self.ties_as_in_r_ = merges.ties_as_in_r
        return merges

    def summary(self) -> Summary:
        return wording.agglomerative(self, super().summary())

    def _plan(self, metric_is_squared: bool) -> tuple[Linkage, bool]:
        """The linkage, and whether it is to work on the squares of the distances."""
        # Plain "Ward" means Ward's criterion, which is ward.D if the squares are given.
        if metric_is_squared and str(self.linkage).casefold() == "ward":
            return registry.linkages["ward.D"], False
        linkage = registry.linkages[self.linkage]
        if linkage.squares == "unless r_compat":
            return linkage, not (self.r_compat or metric_is_squared)
        return linkage, linkage.squares == "always"

    def _by_updates(self, source: Distances, linkage: Linkage, try_chains: bool) -> Merges:
        """The merges by the linkage's formula, with squared heights if it works on squares."""
        n, squared = len(source.names), self.squared_inside_
        if try_chains and isinstance(source, Rows) and source.all_by_sweep:
            merges = by_chains(source, linkage, squared)
        elif try_chains and isinstance(source, Given) and (upper := source.in_place()):
            merges = by_chains(upper, linkage, squared, self._lower_half(source, upper))
        else:
            matrix = Half(condensed(source, self.n_jobs, squared), row_offsets(n))
            # The chains' rows may take as much memory again.
            merges = by_chains(matrix, linkage, False) if try_chains and _has_room(n) else None
            return merges or agglomerate(matrix.values, n, linkage, self.n_jobs)
        return merges or self._by_updates(source, linkage, try_chains=False)

    def _lower_half(self, source: Given, upper: Half) -> Half | None:
        if source.is_symmetric:
            return upper
        return upper.mirrored(self.n_jobs) if _has_room(len(source.names), copies=2) else None


def _has_room(n: int, copies: int = 1) -> bool:
    try:
        require_matrix(n, copies)
    except InputError:
        return False
    return True
