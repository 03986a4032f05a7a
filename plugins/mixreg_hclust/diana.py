"""Divisive hierarchical clustering."""

from collections.abc import Sequence

import numpy as np

from mixreg import Metric, Schema
from mixreg.distances.clusterer import MetricSetting
from mixreg.distances.condensed import Distances, condensed
from mixreg.distances.metrics import rounded_as_daisy
from mixreg.summary import Summary
from mixreg_hclust import wording
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.routes import require_matrix
from mixreg_hclust.stored_matrix.division import divide
from mixreg_hclust.tree.coding import Merges


class Diana(Hierarchy):
    """Divisive hierarchical clustering, as R's ``cluster::diana``.

    Parameters
    ----------
    n_clusters : int or sequence of int, default=2
        The number of clusters, or several numbers.
    metric : str or callable, default="euclidean"
        Any metric of HClust, such as euclidean, manhattan, gower or precomputed.
    height : float or sequence of float, optional
        Cut where no cluster is wider than this (or several), instead of into n_clusters.
    p : float, default=2.0
        The power of the minkowski metric.
    standardize : bool, default=False
        Turn each column into z-scores first.
    variables : bool, default=False
        Cluster the columns instead of the rows.
    r_compat : bool, default=False
        With standardize, count a constant column as gaps, as R does. All else is R's anyway.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    banner_ : ndarray of shape (n - 1,)
        The height between each two neighbours in `order_`, which R's diana calls ``height``.
        `height_` has the same values in the order of `merge_`, as after R's ``as.hclust``.
    coefficient_ : float
        The divisive coefficient. `Hierarchy` lists the other attributes.

    Examples
    --------
    >>> Diana(2).fit([[0], [1], [5]]).banner_
    array([1., 5.])
    """

    schema = Schema(results="banner_")
    keeps_sides = True

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 2,
        *,
        metric: MetricSetting = "euclidean",
        height: float | Sequence[float] | None = None,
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
        return rounded_as_daisy(super().chosen_metric())

    def summary(self) -> Summary:
        return wording.divisive(self, super().summary())
