"""DBSCAN, HDBSCAN and mean shift, with defaults that follow the data's scale."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from mixreg import Clusterer, InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import thread_count
from mixreg.references import Reference
from mixreg.settings import positive_number, whole_number
from mixreg.words import counted
from mixreg_density.dbscan import dbscan_labels, usual_radius
from mixreg_density.hdbscan import hdbscan, real_clusters
from mixreg_density.mean_shift import all_modes, nearest_modes, real_modes

_FINE_SAMPLES = 4, 5
"""The finer ``min_samples`` is half the usual, within these. Fewer would cut thin clouds."""


class DensityClusterer(Clusterer):
    """Runs a clusterer on centred data of unit size, and numbers its clusters largest first."""

    schema = Schema(parameters="n_clusters_ order_ settings_")
    plots: ClassVar[Mapping[str, Reference]] = {"clusters": "mixreg_density.plots:draw_clusters"}
    citation: ClassVar[tuple[str, str]]
    """The method's source: in short, and in full."""
    _valleys_tested: bool = False

    standardize: bool
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster complete rows."""
        values = self.read_training(X, standardize=self.standardize)
        thread_count(self.n_jobs)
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
            f"The {rows} were clustered by {name} ({self.citation[0]}) with {settings}."
        )
        if self._valleys_tested:
            summary.methods += (
                " Only clusters parted by a valley of density deeper than chance were kept apart."
            )
        summary.references.append(self.citation[1])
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
        The radius of a neighbourhood. By default, the radius that all but the outlying rows need to
        hold min_samples, or the largest below it that parts the most real valleys of density.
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
        least = _count("min_samples", self.min_samples, _usual_neighbours(points))
        if self.eps is None:
            radius = usual_radius(points, least, self.n_jobs)
        else:
            radius = positive_number("eps", self.eps) / unit * (1 + 1e-12)
        self.eps_, self.min_samples_ = radius * unit, least
        self.settings_ = {"eps": self.eps_, "min_samples": least}
        return dbscan_labels(points, radius, least, self.n_jobs)


class HDBSCAN(DensityClusterer):
    """The most lasting clusters over all density levels; rows outside them are noise.

    Parameters
    ----------
    min_cluster_size : int, optional
        The fewest rows in a cluster. By default it is min_samples, and a cluster splits only at a
        valley of density that is deeper than chance. A table with no such valley is one cluster.
    min_samples : int, optional
        The neighbours that measure density; by default as for DBSCAN, but at most min_cluster_size.
        If neither is given, 4 or 5 is tried too, and kept if it finds more clusters or less noise.
    standardize : bool, default=False
        Cluster z-scores.
    n_jobs : int, optional
        The number of threads; by default all cores.
    """

    schema = Schema(parameters="_valleys_tested", rows="probabilities_")
    state_version = 2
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
        usual = _usual_neighbours(points)
        if self.min_cluster_size is not None:
            usual = min(usual, whole_number("min_cluster_size", self.min_cluster_size, 2))
        least = _count("min_samples", self.min_samples, usual)
        if least > len(points):
            raise InputError(f"min_samples={least} is more than the {len(points)} rows.")
        if self.min_cluster_size is not None:
            size = int(self.min_cluster_size)
            labels, self.probabilities_ = hdbscan(points, size, least, self.n_jobs)
        else:
            fine = min(least, int(np.clip(least // 2, *_FINE_SAMPLES)))
            tried = [least] if self.min_samples else sorted({least, fine})
            found = {k: real_clusters(points, k, self.n_jobs) for k in reversed(tried)}
            least = max(found, key=lambda k: (found[k][0].max(), (found[k][0] >= 0).sum()))
            size, (labels, self.probabilities_) = max(least, 2), found[least]
        self.settings_ = {"min_cluster_size": size, "min_samples": least}
        self._valleys_tested = self.min_cluster_size is None
        return labels


class MeanShift(DensityClusterer):
    """Each cluster is a mode of a flat-kernel density, with the rows that are nearest to it.

    Parameters
    ----------
    bandwidth : float, optional
        The kernel's radius. By default, modes are joined unless the valley between them is deeper
        than chance. Of four typical distances, which hold from a quarter to a 64th of the rows, the
        one that leaves the most clusters is used.
    standardize : bool, default=False
        Cluster z-scores.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_columns)
        The highest mode of each cluster, in the fitted units.
    """

    schema = Schema(
        parameters="bandwidth_ _modes _mode_labels _valleys_tested", results="cluster_centers_"
    )
    state_version = 2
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
        self.cluster_centers_: Floats = self.cluster_centers_[self.order_]
        self._mode_labels: Ints = np.argsort(self.order_)[self._mode_labels]
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster of each row's nearest mode, from 0."""
        nearest = nearest_modes(self.read_new(X), self._modes, self.n_jobs)
        return self._mode_labels[nearest]

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """In version 1, each mode was a cluster."""
        modes = state["cluster_centers_"]
        return state | {"_modes": modes, "_mode_labels": np.arange(len(modes))}

    def _cluster(self, points: Floats, centre: Floats, unit: float) -> Ints:
        if self.bandwidth is None:
            modes = real_modes(points, self.n_jobs)
        else:
            radius = positive_number("bandwidth", self.bandwidth) / unit
            modes = all_modes(points, radius, self.n_jobs)
        self.bandwidth_, self._valleys_tested = modes.radius * unit, self.bandwidth is None
        self.settings_ = {"bandwidth": self.bandwidth_}
        used, nearest = np.unique(
            nearest_modes(points, modes.places, self.n_jobs), return_inverse=True
        )
        tops, self._mode_labels = np.unique(modes.tops[used], return_inverse=True)
        places = modes.places * unit + centre
        self._modes, self.cluster_centers_ = places[used], places[tops]
        return self._mode_labels[nearest]


def _count(name: str, given: int | None, usual: int) -> int:
    return usual if given is None else whole_number(name, given, 1)


def _usual_neighbours(points: Floats) -> int:
    n, d = points.shape
    return max(2, min(n // 5, max(2 * d, round(2 * np.log(n)))))
