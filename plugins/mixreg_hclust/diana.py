"""Divisive hierarchical clustering."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixreg import Metric, Schema
from mixreg.summary import Summary
from mixreg_hclust import wording
from mixreg_hclust.distances import Distances, condensed, require_matrix
from mixreg_hclust.division import divide
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.metrics import diana_euclidean, diana_manhattan
from mixreg_hclust.tree import Merges

_OWN_ROUNDING = {"euclidean": diana_euclidean, "manhattan": diana_manhattan}


class Diana(Hierarchy):
    """Divisive hierarchical clustering, as R's ``cluster::diana``.

    Parameters
    ----------
    n_clusters : the number of clusters, or several numbers
    metric : any metric of HClust, such as euclidean, manhattan, gower or precomputed
    height : cut where no cluster is wider than this (or several), instead of into n_clusters
    p : the power of the minkowski metric
    standardize : turn each column into z-scores first
    variables : cluster the columns instead of the rows
    r_compat : with standardize, count a constant column as gaps, as R does; all else is R's anyway
    n_jobs : the number of threads; all cores by default

    Attributes
    ----------
    banner_ : the height between each two neighbours in `order_`, which R's diana calls ``height``.
        `height_` has the same values in the order of `merge_`, as after R's ``as.hclust``.
    coefficient_ : the divisive coefficient. `Hierarchy` lists the other attributes.
    """

    schema = Schema(results="banner_")
    keeps_sides = True

    def __init__(
        self,
        n_clusters: Any = 2,
        *,
        metric: str = "euclidean",
        height: Any = None,
        p: float = 2.0,
        standardize: bool = False,
        variables: bool = False,
        r_compat: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.height = n_clusters, height
        self.metric, self.p = metric, p
        self.standardize, self.variables = standardize, variables
        self.r_compat, self.n_jobs = r_compat, n_jobs

    def grow(self, source: Distances) -> Merges:
        n = len(source.names)
        require_matrix(n)
        order, self.banner_, n_tied = divide(condensed(source, self.n_jobs), n)
        # R rebuilds the merges from the banner: the lowest gap closes first, the rightmost on ties.
        gaps = np.lexsort((-np.arange(n - 1), self.banner_))
        return Merges(np.column_stack([order[gaps], order[gaps + 1]]), self.banner_[gaps], n_tied)

    def chosen_metric(self) -> Metric:
        metric = super().chosen_metric()
        return replace(metric, distance=_OWN_ROUNDING.get(metric.name, metric.distance))

    def summary(self) -> Summary:
        return wording.divisive(self, super().summary())
