"""DBSCAN, HDBSCAN and mean shift, with defaults that follow the data's scale."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import Clusterer, InputError, Summary
from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.references import Reference
from mixreg.settings import positive_number, whole_number
from mixreg.words import counted
from mixreg_density import kdtree
from mixreg_density.lasting import lasting_clusters
from mixreg_density.links import cheapest_rows, spanning_forest
from mixreg_density.neighbours import reach, sums_within
from mixreg_density.shifting import nearest_modes, shifted_modes

_PROBES = 1000


class DensityClusterer(Clusterer):
    """Runs a clusterer on centred data of unit size, and numbers its clusters largest first."""

    plots: ClassVar[Mapping[str, Reference]] = {"clusters": "mixreg_density.plots:draw_clusters"}
    citation: ClassVar[tuple[str, str]]
    """The method's source: in short, and in full."""

    standardize: bool
    n_jobs: int | None
    settings_: dict[str, float]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster complete rows."""
        values = self.read_training(X, standardize=self.standardize)
        needed = 6 * values.nbytes + 200 * len(values)
        require_memory(needed, type(self).__name__, "Use a sample of the rows.")
        centre = np.median(values, axis=0)
        unit = float(np.abs(values - centre).max())
        labels = self._cluster((values - centre) / unit, centre, unit)
        sizes = np.bincount(labels[labels >= 0])
        self.n_clusters_, self.order_ = int((sizes > 0).sum()), np.argsort(-sizes, kind="stable")
        numbers = np.append(np.argsort(self.order_), -1)
        self.set_labels(numbers[np.maximum(labels, -1)], self.n_clusters_)
        return self

    def summary(self) -> Summary:
        summary, name, k = super().summary(), type(self).__name__, self.n_clusters_
        sizes = summary.tables["Clusters"]["rows"]
        noise = f", and {sizes[0]} rows in none (cluster 0)" if 0 in sizes.index else ""
        summary.title = name
        summary.headline = f"{name} finds {counted(k, 'cluster')}{noise}."
        summary.facts |= self.settings_
        settings = " and ".join(f"{key} = {value:.4g}" for key, value in self.settings_.items())
        summary.methods = (
            f"The {'standardised ' * self.standardize}rows were clustered by {name} "
            f"({self.citation[0]}) with {settings}."
        )
        summary.references += [self.citation[1]]
        return summary

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        """Label ``points``, which are (values − centre) / unit, and set `settings_`."""
        raise NotImplementedError


class DBSCAN(DensityClusterer):
    """Clusters are connected dense regions; rows outside them are noise.

    Parameters
    ----------
    eps : the radius of a neighbourhood; if not given, the radius that all but the outlying
        rows need to hold min_samples (the upper quartile plus 1.5 interquartile ranges)
    min_samples : the rows in a dense neighbourhood; if not given, twice the number of columns or
        twice the log of the number of rows, whichever is larger
    standardize : cluster z-scores
    n_jobs : the number of threads; all cores if not given
    """

    citation = (
        "Ester et al. 1996",
        "Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for "
        "discovering clusters in large spatial databases with noise. Proceedings of KDD, 226-231.",
    )

    def __init__(
        self,
        eps: float | None = None,
        *,
        min_samples: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.standardize = standardize
        self.n_jobs = n_jobs

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        distinct, places, copies = _distinct(points)
        least = _count("min_samples", self.min_samples, _usual_neighbours(points))
        tree = kdtree.build(distinct)
        if self.eps is None:
            low, high = np.quantile(
                _radii(tree, _probes(distinct), least, self.n_jobs), [0.25, 0.75]
            )
            # The margin keeps neighbours on a grid from being lost to rounding.
            radius = float(high + 1.5 * (high - low)) * (1 + 1e-6)
        else:
            radius = positive_number("eps", self.eps) / unit * (1 + 1e-12)
        self.eps_, self.min_samples_ = radius * unit, least
        self.settings_ = {"eps": self.eps_, "min_samples": least}
        # No two points are further apart than this, and a larger square might overflow.
        square = min(radius, 3 * points.shape[1]) ** 2
        weights = copies[tree.order, None].astype(np.float64)
        dense = sums_within(tree, weights, tree.points, square, self.n_jobs, least)[:, 0] >= least
        return np.asarray(tree.in_table_order(self._connected(tree, dense, square))[places])

    def _connected(self, tree: kdtree.Tree, dense: Bools, square: float) -> Ints:
        """Clusters are numbered by their first dense row. Another row joins the first in reach."""
        groups = spanning_forest(tree, np.where(dense, square, np.inf), square, self.n_jobs).groups
        firsts, labels = np.full(len(dense), len(dense)), np.full(len(dense) + 1, -1)
        np.minimum.at(firsts, groups, tree.order)
        labels[:-1][dense] = np.unique(firsts[groups[dense]], return_inverse=True)[1]
        if not dense.all():
            costs = np.where(dense, square * (1 + labels[:-1]), np.inf)
            found = cheapest_rows(tree, costs, tree.points[~dense], square, self.n_jobs)
            labels[:-1][~dense] = labels[found]
        return labels[:-1]


class HDBSCAN(DensityClusterer):
    """The most lasting clusters over all density levels; rows outside them are noise.

    Parameters
    ----------
    min_cluster_size : the fewest rows in a cluster; if not given, 5% of the rows, and at least 5
    min_samples : the neighbours that measure density; if not given, as for DBSCAN but at most
        min_cluster_size
    standardize : cluster z-scores
    n_jobs : the number of threads; all cores if not given
    """

    row_attributes = ("probabilities_",)
    citation = (
        "Campello et al. 2013",
        "Campello, R. J. G. B., Moulavi, D. and Sander, J. (2013). Density-based clustering based "
        "on hierarchical density estimates. Proceedings of PAKDD, 160-172.",
    )

    def __init__(
        self,
        min_cluster_size: int | None = None,
        *,
        min_samples: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.standardize = standardize
        self.n_jobs = n_jobs

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        usual = max(5, round(0.05 * len(points)))
        size = _count("min_cluster_size", self.min_cluster_size, usual, 2)
        least = _count("min_samples", self.min_samples, min(size, _usual_neighbours(points)))
        if least > len(points):
            raise InputError(f"min_samples={least} is more than the {len(points)} rows.")
        self.settings_ = {"min_cluster_size": size, "min_samples": least}
        tree = kdtree.build(points)
        cores = reach(tree, tree.points, least, self.n_jobs)
        labels, shares = lasting_clusters(spanning_forest(tree, cores, np.inf, self.n_jobs), size)
        self.probabilities_ = tree.in_table_order(shares)
        # Of two clusters of one size, that with the earlier row comes first.
        labels = tree.in_table_order(labels)
        labels[labels >= 0] = pd.factorize(labels[labels >= 0])[0]
        return np.asarray(labels)


class MeanShift(DensityClusterer):
    """Each cluster is a mode of a flat-kernel density, with the rows that are nearest to it.

    Parameters
    ----------
    bandwidth : the kernel's radius; if not given, the typical distance within which a quarter
        of the rows lie
    standardize : cluster z-scores
    n_jobs : the number of threads; all cores if not given

    Attributes
    ----------
    cluster_centers_ : the modes, in the fitted units.
    """

    citation = (
        "Comaniciu and Meer 2002",
        "Comaniciu, D. and Meer, P. (2002). Mean shift: A robust approach toward feature space "
        "analysis. IEEE Transactions on Pattern Analysis and Machine Intelligence, 24(5), 603-619.",
    )

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.standardize = standardize
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster complete rows."""
        super().fit(X)
        self.cluster_centers_: Floats = self.cluster_centers_[self.order_[: self.n_clusters_]]
        return self

    def predict(self, X: Any) -> Ints:
        """The nearest mode of each row, from 0."""
        return nearest_modes(self.read_new(X), self.cluster_centers_, self.n_jobs)

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        distinct, _, copies = _distinct(points)
        if self.bandwidth is None:
            probes = _probes(distinct)
            radius = float(
                np.median(_radii(kdtree.build(probes), probes, len(probes) // 4, self.n_jobs))
            )
        else:
            radius = positive_number("bandwidth", self.bandwidth) / unit
        self.bandwidth_ = radius * unit
        self.settings_ = {"bandwidth": self.bandwidth_}
        # One seed in each occupied cell of a grid, or in an even spread of such cells.
        cells = np.unique(_distinct(np.round(distinct / radius))[1], return_index=True)[1]
        # As for DBSCAN, the margin keeps neighbours on a grid.
        square = (min(radius, 3 * points.shape[1]) * (1 + 1e-12)) ** 2
        modes = shifted_modes(distinct, copies, _probes(distinct[cells]), square, self.n_jobs)
        self.cluster_centers_ = modes * unit + centre
        return nearest_modes(points, modes, self.n_jobs)


def _distinct(points: Floats) -> tuple[Floats, Ints, Ints]:
    """The sorted distinct rows, each row's place among them, and their numbers of copies."""
    n = len(points)
    places = np.unique(points[:, 0], return_inverse=True)[1]
    for column in points.T[1:]:
        if places.max() < n - 1:
            keys = places * n + np.unique(column, return_inverse=True)[1]
            places = np.unique(keys, return_inverse=True)[1]
    distinct = np.empty((places.max() + 1, points.shape[1]))
    distinct[places] = points
    return distinct, places, np.bincount(places)


def _count(name: str, given: int | None, usual: int, minimum: int = 1) -> int:
    return usual if given is None else whole_number(name, given, minimum)


def _usual_neighbours(points: Floats) -> int:
    n, d = points.shape
    return max(2, min(n // 5, max(2 * d, round(2 * np.log(n)))))


def _probes(points: Floats) -> Floats:
    """At most a thousand of the points, evenly spread."""
    return points[:: 1 + (len(points) - 1) // _PROBES]


def _radii(tree: kdtree.Tree, probes: Floats, count: int, n_jobs: int | None) -> Floats:
    """The radius in which each probe has ``count`` points of the tree, itself and one other."""
    nearby = kdtree.build(probes).points
    return np.sqrt(reach(tree, nearby, min(max(count, 2), len(tree.points)), n_jobs))
