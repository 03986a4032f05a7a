"""PAM, and CLARA for tables that are too long for it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mixreg import InputError, Schema
from mixreg.arrays import Floats, Ints
from mixreg.distances.clusterer import MetricSetting, Source
from mixreg.distances.condensed import square
from mixreg.distances.table import TableDistances
from mixreg.limits import require_memory
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import repeats, whole_number
from mixreg.summary import Summary
from mixreg.words import counted
from mixreg_medoids import sampling
from mixreg_medoids.base import Medoids, nearest_medoids
from mixreg_medoids.search import pam

_MORE_SAMPLES = 5
_LARGER_SAMPLE = 600


class PAM(Medoids):
    """Partitioning around medoids, as R's ``cluster::pam``.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    metric : str or callable, default="euclidean"
        Any metric of HClust, such as euclidean, manhattan, bray, gower or precomputed.
    p : float, default=2.0
        The power of the minkowski metric.
    standardize : bool, default=False
        Turn each column into z-scores first.
    r_compat : bool, default=False
        As R: let a row that lacks most values be a medoid, and with standardize count a constant
        column as gaps. All else is R's anyway.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position of each cluster's medoid among the rows. `Medoids` lists the others.

    Examples
    --------
    >>> PAM(2).fit([[0], [1], [2], [9]]).medoid_indices_
    array([1, 3])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: MetricSetting = "euclidean",
        p: float = 2.0,
        standardize: bool = False,
        r_compat: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.p = n_clusters, metric, p
        self.standardize, self.r_compat, self.n_jobs = standardize, r_compat, n_jobs

    def _choose(self, source: Source, k: int) -> Ints:
        _require_matrix(len(source.names), k, "CLARA needs only those within its samples.")
        return pam(square(source, self.n_jobs), k)

    def _method(self) -> str:
        return "partitioning around medoids (Kaufman and Rousseeuw 1990)"


class CLARA(Medoids):
    """PAM on samples of a long table, as R's ``cluster::clara``.

    R's samples are small. Unless ``r_compat`` is set, five of at least 600 rows follow them, and
    the medoids that suit the whole table best are kept.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    metric : str or callable, default="euclidean"
        Any metric of HClust, such as euclidean, manhattan, bray, gower or precomputed.
    n_samples : int, default=5
        The number of R's samples.
    sample_size : int, optional
        The rows in each; by default 40 + 2 n_clusters.
    pam_like : bool, default=False
        Judge their swaps exactly as PAM does, as R's pamLike.
    r_rng : bool, default=False
        Draw them from random_state, as R's rngR, and not from clara's own fixed sequence.
    p : float, default=2.0
        The power of the minkowski metric.
    standardize : bool, default=False
        Turn each column into z-scores first.
    random_state : int, RRandom, RandomState or None, default=1
        The seed of the larger samples, and with r_rng of R's.
    r_compat : bool, default=False
        Stop after R's samples, which gives R's result.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    sample_indices_ : ndarray
        The positions of the rows in the best sample.
    r_inertia_ : float
        The sum of dissimilarities after R's samples. `Medoids` lists the other attributes.

    Examples
    --------
    >>> CLARA(2).fit([[0], [1], [2], [9]]).medoid_indices_
    array([1, 3])
    """

    schema = Schema(parameters="_samples _n_misplaced_by_r", results="sample_indices_ r_inertia_")

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: MetricSetting = "euclidean",
        n_samples: int = 5,
        sample_size: int | None = None,
        pam_like: bool = False,
        r_rng: bool = False,
        p: float = 2.0,
        standardize: bool = False,
        random_state: Seed = 1,
        r_compat: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.p = n_clusters, metric, p
        self.n_samples, self.sample_size = n_samples, sample_size
        self.pam_like, self.r_rng, self.random_state = pam_like, r_rng, random_state
        self.standardize, self.r_compat, self.n_jobs = standardize, r_compat, n_jobs

    def _choose(self, source: Source, k: int) -> Ints:
        n, stream = len(source.names), random_stream(self.random_state)
        count = repeats("n_samples", self.n_samples)
        size = 40 + 2 * k if self.sample_size is None else self.sample_size
        size = min(n, whole_number("sample_size", size, k + 1))
        larger = size if self.r_compat else min(n, max(size, _LARGER_SAMPLE, 10 * k))
        _require_matrix(larger, k, "Lower sample_size.")
        require_memory(16 * k * n, "The distances to the medoids", "Ask for fewer clusters.")
        if not self.r_rng and min(size, n - size) > sampling.PERIOD - k:
            raise InputError("clara's own generator cannot draw so many rows. Set r_rng=True.")

        best = sampling.Best(source, k, self.n_jobs)
        uniforms = sampling.r_uniforms(stream) if self.r_rng else sampling.own_uniforms()
        best.try_samples(count, size, uniforms, self.pam_like)
        self.r_inertia_, self._samples = float(best.total), [(count, size)]
        if not self.r_compat:
            best.try_samples(_MORE_SAMPLES, larger, sampling.numpy_uniforms(stream), pam_like=True)
            self._samples.append((_MORE_SAMPLES, larger))
        self.sample_indices_ = best.sample
        return best.medoids

    def _choose_among(self, source: Source, rows: Ints, k: int) -> Ints:
        in_r, medoids = self.r_inertia_, super()._choose_among(source, rows, k)
        self.r_inertia_, self.sample_indices_ = in_r, rows[self.sample_indices_]
        return medoids

    def _number(self, source: Source, medoids: Ints, distances: Floats) -> tuple[Ints, Ints]:
        """R numbers the clusters by one assignment, and breaks the ties of a second by that."""
        first, tied = nearest_medoids(distances, medoids)
        table = source if isinstance(source, TableDistances) else None
        if table and self.metric_ == "euclidean":
            sampling.settle_by_squares(first, table.values, medoids, tied)
        labels, order = pd.factorize(first)
        labels[tied], medoids = distances[:, tied][order].argmin(axis=0), medoids[order]
        in_r = labels
        if table and self.metric_ == "euclidean" and not table.all_by_sweep:
            metric = replace(table.metric, distance=sampling.stretched_euclidean)
            in_r = nearest_medoids(replace(table, metric=metric).from_rows(medoids), medoids)[0]
        self._n_misplaced_by_r = int((labels != in_r).sum())
        return medoids, in_r if self.r_compat else labels

    def _nearest(self, distances: Floats) -> Ints:
        return np.asarray(distances.argmin(axis=0))

    def summary(self) -> Summary:
        summary = super().summary()
        if self.inertia_ < self.r_inertia_ * (1 - 1e-12):
            summary.notes.append(
                f"R's clara stops at a sum of {self.r_inertia_:.7g}, which a further search "
                "lowered; r_compat=True (--r-compat) repeats it."
            )
        elif self._n_misplaced_by_r and not self._n_passed_over:
            summary.notes.append(
                f"R's clara overstates distances across gaps, and puts "
                f"{counted(self._n_misplaced_by_r, 'row')} with a medoid that is not the nearest. "
                + ("So does r_compat." if self.r_compat else "r_compat=True repeats that.")
            )
        return summary

    def _method(self) -> str:
        samples = " and then ".join(
            f"{counted(count, 'sample')} of {size:,} rows"
            if size < len(self.labels_)
            else "the whole table"
            for count, size in self._samples
        )
        return f"CLARA (Kaufman and Rousseeuw 1990) on {samples}"


def _require_matrix(n: int, k: int, remedy: str) -> None:
    require_memory(n * (12 * n + 8 * k), f"The matrix of distances between {n:,} rows", remedy)
