"""scikit-learn's density-based clusterers, with defaults that follow the data's scale."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn import cluster

from mixreg import Clusterer, InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import map_threads, thread_count
from mixreg.references import Reference
from mixreg.settings import positive_number, whole_number
from mixreg.words import counted
from mixreg_density.dbscan import dbscan_labels
from mixreg_density.subprocesses import fit_in_subprocess, safe_in_a_pool

SCIKIT_LEARN = (
    "Pedregosa, F. et al. (2011). Scikit-learn: Machine learning in Python. "
    "Journal of Machine Learning Research, 12, 2825-2830."
)
MOST_ROWS = 200_000
_PROBES = 1000
_LONG_HDBSCAN = 6e8  # The n² d from which it takes a second or more.


class DensityClusterer(Clusterer):
    """Runs a clusterer on centred data of unit size, and numbers its clusters largest first."""

    schema = Schema(parameters="n_clusters_ order_ settings_")
    plots: ClassVar[Mapping[str, Reference]] = {"clusters": "mixreg_density.plots:draw_clusters"}
    citation: ClassVar[tuple[str, str]]
    """The method's source: in short, and in full."""

    standardize: bool

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster complete rows."""
        values = self.read_training(X, standardize=self.standardize)
        if len(values) > MOST_ROWS:
            raise InputError(
                f"{type(self).__name__} takes at most {MOST_ROWS:,} rows, and the table has "
                f"{len(values):,}. Use ModalClust, Mclust or KMeans, or a sample of the rows."
            )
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
        rows = "standardised rows" if self.standardize else "rows"
        summary.methods = (
            f"The {rows} were clustered by {name} "
            f"({self.citation[0]}) with {settings}, in scikit-learn (Pedregosa et al. 2011)."
        )
        summary.references += [self.citation[1], SCIKIT_LEARN]
        return summary

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        """Label ``points``, which are (values − centre) / unit, and set `settings_`."""
        self.settings_: dict[str, float] = {}
        raise NotImplementedError


class DBSCAN(DensityClusterer):
    """Clusters are connected dense regions; rows outside them are noise.

    Parameters
    ----------
    eps : float, optional
        The radius of a neighbourhood; by default the radius that all but the outlying rows need to
        hold min_samples (the upper quartile plus 1.5 interquartile ranges).
    min_samples : int, optional
        The rows in a dense neighbourhood; by default twice the number of columns or twice the log
        of the number of rows, whichever is larger.
    standardize : bool, default=False
        Cluster z-scores.
    n_jobs : int, optional
        The number of threads; by default all cores.
    """

    schema = Schema(parameters="eps_ min_samples_")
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
        # Copies of a row are one weighted point: each would otherwise list all the others.
        distinct, places = _in_order(points)
        least = _count("min_samples", self.min_samples, _usual_neighbours(points))
        if self.eps is None:
            reach = _reach(KDTree(distinct), _probes(distinct), least)
            low, high = np.quantile(reach, [0.25, 0.75])
            # The margin keeps neighbours on a grid from being lost to rounding.
            radius = float(high + 1.5 * (high - low)) * (1 + 1e-6)
        else:
            radius = positive_number("eps", self.eps) / unit * (1 + 1e-12)
        self.eps_, self.min_samples_ = radius * unit, least
        self.settings_ = {"eps": self.eps_, "min_samples": least}
        n_jobs = thread_count(self.n_jobs)
        return dbscan_labels(distinct, np.bincount(places), radius, least, n_jobs)[places]


class HDBSCAN(DensityClusterer):
    """The most lasting clusters over all density levels; rows outside them are noise.

    Parameters
    ----------
    min_cluster_size : int, optional
        The fewest rows in a cluster; by default 5% of the rows, and at least 5.
    min_samples : int, optional
        The neighbours that measure density; by default as for DBSCAN, but at most min_cluster_size.
    standardize : bool, default=False
        Cluster z-scores.
    n_jobs : int, optional
        The number of threads; by default all cores.
    """

    schema = Schema(rows="probabilities_")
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
        inner = cluster.HDBSCAN(size, least, n_jobs=thread_count(self.n_jobs), copy=False)
        if len(points) * points.size > _LONG_HDBSCAN:
            inner = fit_in_subprocess(inner, points)
        else:
            with safe_in_a_pool():
                inner.fit(points)
        self.probabilities_ = inner.probabilities_
        return np.asarray(inner.labels_)


class MeanShift(DensityClusterer):
    """Each cluster is a mode of a flat-kernel density, with the rows that are nearest to it.

    Parameters
    ----------
    bandwidth : float, optional
        The kernel's radius; by default the typical distance within which a quarter of the rows lie.
    standardize : bool, default=False
        Cluster z-scores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_columns)
        The modes, in the fitted units.
    """

    schema = Schema(parameters="bandwidth_", results="cluster_centers_")
    citation = (
        "Comaniciu and Meer 2002",
        "Comaniciu, D. and Meer, P. (2002). Mean shift: A robust approach toward feature space "
        "analysis. IEEE Transactions on Pattern Analysis and Machine Intelligence, 24(5), 603-619.",
    )

    def __init__(self, bandwidth: float | None = None, *, standardize: bool = False) -> None:
        self.bandwidth = bandwidth
        self.standardize = standardize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster complete rows."""
        super().fit(X)
        self.cluster_centers_: Floats = self.cluster_centers_[self.order_[: self.n_clusters_]]
        return self

    def predict(self, X: Any) -> Ints:
        """The nearest mode of each row, from 0."""
        values = self.read_new(X)
        return np.asarray(KDTree(self.cluster_centers_).query(values)[1], dtype=np.int64)

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        distinct = _in_order(points)[0]
        if self.bandwidth is None:
            probes = _probes(distinct)
            radius = float(np.median(_reach(KDTree(probes), probes, len(probes) // 4)))
        else:
            radius = positive_number("bandwidth", self.bandwidth) / unit
        self.bandwidth_ = radius * unit
        self.settings_ = {"bandwidth": self.bandwidth_}
        # One seed in each occupied cell of a grid, or in an even spread of such cells.
        cells = np.unique(np.round(distinct / radius), axis=0, return_index=True)[1]
        inner = cluster.MeanShift(bandwidth=radius, seeds=_probes(distinct[cells]))
        with safe_in_a_pool():  # Its loop is in Python, so Ctrl-C needs no process.
            inner.fit(points)
        self.cluster_centers_ = inner.cluster_centers_ * unit + centre
        return np.asarray(inner.labels_)


def _count(name: str, given: int | None, usual: int, minimum: int = 1) -> int:
    return usual if given is None else whole_number(name, given, minimum)


def _usual_neighbours(points: Floats) -> int:
    n, d = points.shape
    return max(2, min(n // 5, max(2 * d, round(2 * np.log(n)))))


def _in_order(points: Floats) -> tuple[Floats, Ints]:
    """The distinct points, sorted, and each point's place among them."""
    _, firsts, places = np.unique(points[:, 0], return_index=True, return_inverse=True)
    if len(firsts) == len(points):  # Comparing whole rows takes many times as long.
        return points[firsts], places
    distinct, places = np.unique(points, axis=0, return_inverse=True)
    return distinct, places.ravel()


def _probes(points: Floats) -> Floats:
    """At most a thousand of the points, evenly spread."""
    return points[:: 1 + (len(points) - 1) // _PROBES]


def _reach(tree: KDTree, probes: Floats, count: int) -> Floats:
    """The radius in which each probe has ``count`` points of the tree, itself and one other."""
    rank = [min(max(count, 2), tree.n)]
    parts = np.array_split(probes, 1 + len(probes) // 50)  # Ctrl-C gets its chance between them.
    return np.concatenate(map_threads(lambda part: tree.query(part, rank)[0], parts, 1), axis=None)
