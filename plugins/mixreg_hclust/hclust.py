"""Agglomerative hierarchical clustering."""

from collections.abc import Sequence

from mixreg import Linkage, Schema, registry
from mixreg.arrays import Floats, Ints
from mixreg.distances.clusterer import MetricSetting
from mixreg.distances.condensed import Distances
from mixreg.distances.table import TableDistances
from mixreg.summary import Summary
from mixreg_hclust import wording
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.routes import merges_of
from mixreg_hclust.stored_matrix.agglomeration import agglomerate_each
from mixreg_hclust.tree.coding import Merges


class HClust(Hierarchy):
    """Agglomerative hierarchical clustering, as R's ``hclust(dist(x))``.

    Parameters
    ----------
    n_clusters : int or sequence of int, default=2
        The number of clusters to cut the tree into, or several.
    linkage : str, default="complete"
        One of single (nearest-neighbour), complete (furthest-neighbour), average (between-groups),
        ward.D2 (ward), ward.D, mcquitty, centroid and median, or a plugin's.
    metric : str or callable, default="euclidean"
        One of euclidean, sqeuclidean, manhattan, maximum, minkowski, canberra, binary, correlation,
        spearman, cosine, hellinger, bray, ruzicka (quantitative Jaccard), gower (for mixed columns)
        and precomputed (the data are distances); a plugin's; or a function of two rows.
    height : float or sequence of float, optional
        Cut the tree at this height, or several, instead of into n_clusters.
    p : float, default=2.0
        The power of the minkowski metric.
    standardize : bool, default=False
        Turn each column into z-scores first.
    variables : bool, default=False
        Cluster the columns instead of the rows.
    r_compat : bool, default=False
        R's result on x86 to the last bit, with centroid and median linkage on unsquared distances.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    coefficient_ : float
        The agglomerative coefficient. `Hierarchy` lists the other attributes.

    Examples
    --------
    >>> HClust(2, linkage="single").fit([[0], [1], [5]]).height_
    array([1., 4.])
    """

    schema = Schema(parameters="linkage_ ties_as_in_r_ squared_inside_")

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 2,
        *,
        linkage: str = "complete",
        metric: MetricSetting = "euclidean",
        height: float | Sequence[float] | None = None,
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
        is_squared = isinstance(source, TableDistances) and source.metric.squared
        linkage, self.squared_inside_ = self._chosen_linkage(is_squared)
        merges = merges_of(source, linkage, self.squared_inside_, self.r_compat, self.n_jobs)
        self.linkage_, self.ties_as_in_r_ = linkage.name, merges.ties_as_in_r
        return merges

    def grow_each(self, distances: Floats) -> Ints:
        squares = distances**2 if self.squared_inside_ else distances
        return agglomerate_each(squares, len(self.order_), registry.linkages[self.linkage_])

    def summary(self) -> Summary:
        return wording.agglomerative(self, super().summary())

    def _chosen_linkage(self, metric_is_squared: bool) -> tuple[Linkage, bool]:
        """The linkage, and whether it is to work on the squares of the distances."""
        # Plain "Ward" means Ward's criterion, which is ward.D if the squares are given.
        if metric_is_squared and str(self.linkage).casefold() == "ward":
            return registry.linkages["ward.D"], False
        linkage = registry.linkages[self.linkage]
        if linkage.squares == "unless r_compat":
            return linkage, not (self.r_compat or metric_is_squared)
        return linkage, linkage.squares == "always"
