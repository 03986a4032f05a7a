"""The k-means estimator."""

import warnings
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from mixreg import Schema
from mixreg.arrays import Floats, Ints
from mixreg.chunked import ChunkedClusterer
from mixreg.data.inputs import is_chunked, sample_weights
from mixreg.errors import InputError
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.summary import Summary
from mixreg_kmeans import wording
from mixreg_kmeans.default.passes import nearest_centres, nearest_if_usable
from mixreg_kmeans.plan import Plan, plan_of
from mixreg_kmeans.runs import Partition, Run
from mixreg_kmeans.search import best_partition, partition_of_chunks
from mixreg_kmeans.starts.table import Table


class KMeans(ChunkedClusterer):
    """k-means: the clusters with the least sum of squared distances to their means.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    algorithm : {"Hartigan-Wong", "Lloyd", "Forgy", "MacQueen"}, optional
        Hartigan-Wong, Lloyd (or Forgy) or MacQueen. By default, Lloyd's passes and
        Hartigan's moves until no single row's move helps; Hartigan-Wong under `r_compat`.
    n_init : int, optional
        The number of starts, of which the best is kept. By default 10; 1 under `r_compat`.
    max_iter : int, optional
        The most iterations of one start. By default 10,000; 10 under `r_compat`.
    init : {"k-means++", "random"} or array-like of shape (n_clusters, n_columns), optional
        Either k-means++ (the default), random rows (random, the default under `r_compat`), or, in
        Python, a table of starting centres in the units of the data.
    standardize : bool, default=False
        Cluster the z-scores of the columns.
    r_compat : bool, default=False
        Use the defaults, starts and arithmetic of R's kmeans, and give its result.
    random_state : int, RRandom, RandomState or None, default=1
        The seed, as in R's set.seed.
    n_jobs : int, optional
        The number of threads; by default every core. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_, initial_centers_ : ndarray of shape (n_clusters, n_columns)
        Where the best run ended and began. Like the sums of squares, they are in z-scores under
        ``standardize``; see `to_data_units`.
    withinss_ : ndarray of shape (n_clusters,)
        The sum of squares of each cluster.
    inertia_, betweenss_, totss_ : float
        The sum of squares within the clusters, between them, and about the grand mean.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The total weight of each cluster; without weights, its number of rows.
    n_iter_ : int
        The iterations of the best run.
    converged_ : bool
        Whether it converged.
    algorithm_, init_ : str
        The algorithm and the kind of start that were used.
    n_init_ : int
        The number of starts that were made.

    Examples
    --------
    >>> KMeans(2).fit([[0], [1], [5]]).cluster_centers_.ravel()
    array([0.5, 5. ])
    """

    schema = Schema(
        results="cluster_centers_ cluster_weights_ withinss_ inertia_ betweenss_ totss_ n_iter_ "
        "converged_ algorithm_ init_ n_init_",
        rows="initial_centers_ init",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "clusters": "mixreg_kmeans.plots:clusters",
        "profiles": "mixreg_kmeans.plots:profiles",
        "steps": "mixreg_kmeans.plots:steps",
    }

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        algorithm: str | None = None,
        n_init: int | None = None,
        max_iter: int | None = None,
        init: str | ArrayLike | None = None,
        standardize: bool = False,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.algorithm = algorithm
        self.n_init = n_init
        self.max_iter = max_iter
        self.init = init
        self.standardize = standardize
        self.r_compat = r_compat
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : DataFrame, array-like or Dask table of shape (n_rows, n_columns)
            Numbers, with no gaps.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 2 counts as two rows.
        """
        if is_chunked(X):
            chunks, sample = self.read_chunks(
                X,
                standardize=self.standardize,
                sample_weight=sample_weight is not None,
                r_compat=self.r_compat,
                algorithm=str(self.algorithm).casefold() in ("hartigan-wong", "macqueen"),
            )
            best = partition_of_chunks(chunks, sample, plan := plan_of(self, self.n_clusters))
        else:
            table = self._table(X, sample_weight)
            best = best_partition(table, plan := plan_of(self, self.n_clusters))
        self._keep(best, plan)
        _warn(best.run, plan)
        return self

    def labeller(self, X: Any) -> Callable[[int], Ints]:
        """A function from k to the `labels_` of a fit for k clusters, which reads ``X`` once."""
        reader = copy(self)
        table = reader._table(X, None)

        def labels_for(k: int) -> Ints:
            run, labels = best_partition(table, plan := plan_of(reader, k))
            _warn(run, plan)
            if not plan.sorts_clusters:
                return labels
            return _largest_first(run, np.bincount(labels, minlength=k)).argsort()[labels]

        return labels_for

    def predict(self, X: Any) -> Any:
        """The nearest centre to each row, counting from 0; lazy for a Dask table."""
        if is_chunked(X):
            return self.predict_chunks(X)
        frame, settings = self.match_columns(X), (self.n_jobs, bool(self.r_compat))
        if self.scale_ is None and set(frame.dtypes.tolist()) == {np.dtype(np.float64)}:
            # Checking and copying the table would take as long as the search itself.
            labels, usable = nearest_if_usable(frame.to_numpy(), self.cluster_centers_, *settings)
            if usable:
                return labels
        return nearest_centres(self.read_new(X), self.cluster_centers_, *settings)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres, so that higher is better."""
        values = self.read_new(X)
        nearest = self.cluster_centers_[nearest_centres(values, self.cluster_centers_, self.n_jobs)]
        weights = 1.0 if sample_weight is None else sample_weights(sample_weight, len(values))
        return -float((((values - nearest) ** 2).sum(axis=1) * weights).sum())

    def plot_kinds(self) -> list[str]:
        """The plots of a report. `plot` also draws the steps, for teaching."""
        return [kind for kind in self.plots if kind != "steps"]

    def summary(self) -> Summary:
        return wording.described(self, super().summary())

    def _table(self, X: Any, sample_weight: Any) -> Table:
        values = self.read_training(
            X,
            standardize=self.standardize,
            keep_constant=self.r_compat,
            sample_weight=sample_weight,
        )
        return Table(values, self.sample_weight_)

    def read_centres(self, table: Any, k: int | None = None) -> Floats:
        """Check starting centres that are given in the units of the data, and convert them."""
        try:
            centres = self.read_new(table).copy()
        except InputError as error:
            raise InputError(f"The starting centres cannot be used. {error}") from None
        if len(centres) != (k := k or self.n_clusters):
            raise InputError(
                f"There are {len(centres)} starting centres for {k} clusters. "
                f"Give one row for each cluster, or set n_clusters={len(centres)}."
            )
        if len(np.unique(centres, axis=0)) < len(centres):
            raise InputError("Two of the starting centres are the same. Give distinct ones.")
        return centres

    def _keep(self, best: Partition, plan: Plan) -> None:
        run, labels = best
        sizes = np.bincount(labels, self.sample_weight_, plan.k).astype(np.float64)
        order: Any = slice(None)
        if plan.sorts_clusters:
            order = _largest_first(run, sizes)
            labels = order.argsort()[labels]
        self.set_labels(labels, plan.k)
        self.cluster_centers_, self.initial_centers_ = run.centres[order], run.start[order].copy()
        self.cluster_weights_, self.withinss_ = sizes[order], run.withinss[order]
        centres, sizes = run.centres[sizes > 0], sizes[sizes > 0]
        offsets = centres - centres[0]
        offsets -= (sizes / sizes.sum()) @ offsets
        self.betweenss_ = float(sizes @ (offsets**2).sum(axis=1))
        self.inertia_ = run.inertia
        self.totss_ = self.inertia_ + self.betweenss_
        self.n_iter_, self.converged_ = run.n_iter, run.converged
        self.algorithm_ = plan.algorithm or "Lloyd-Hartigan"
        self.init_ = plan.init if isinstance(plan.init, str) else "given"
        self.n_init_ = plan.n_init


def _largest_first(run: Run, sizes: Floats | Ints) -> Ints:
    """An order in which a partition has the same numbers whichever start found it."""
    return np.lexsort([*run.centres.T[::-1], -sizes])


def _warn(run: Run, plan: Plan) -> None:
    for problem in wording.problems(run.converged, run.centres, plan.r_compat):
        warnings.warn(problem, ConvergenceWarning, stacklevel=3)
