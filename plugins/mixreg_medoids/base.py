"""What PAM and CLARA share: all that follows from the choice of medoids."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Metric, Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import thread_count
from mixreg.data.inputs import as_frame, describe_row, has_column_names, numeric_values
from mixreg.data.row_names import is_unnamed, shown_names
from mixreg.distances.clusterer import PRECOMPUTED, DistanceClusterer, Source
from mixreg.distances.matrices import slack
from mixreg.distances.metrics import rounded_as_daisy
from mixreg.distances.table import TableDistances
from mixreg.references import Reference, resolve
from mixreg.settings import whole_number
from mixreg.summary import Summary
from mixreg.words import counted, joined

_KAUFMAN_ROUSSEEUW = (
    "Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster "
    "Analysis. New York: Wiley."
)


class Medoids(DistanceClusterer):
    """Clusters that are each represented by one of their own rows, the medoid.

    Clusters are numbered as in R: in the order in which the rows first meet them.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position of each cluster's medoid among the rows, from 0.
    medoids_ : DataFrame
        Those rows, in their original units. With precomputed distances it has no columns.
    cluster_centers_ : ndarray or None
        The same rows as the metric compares them: standardised, ranked or coded.
    inertia_ : float
        The sum of the dissimilarities from the rows to their medoids. R's objective is their mean.
    cluster_info_ : DataFrame
        For each cluster, the largest and the mean dissimilarity to its medoid.
    """

    schema = Schema(
        parameters="_learned _n_passed_over",
        results="medoid_indices_ medoids_ inertia_ cluster_info_",
        rows="cluster_centers_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "map": "mixreg_medoids.plots:draw_map",
        "silhouette": "mixreg_medoids.plots:draw_silhouette",
        "spread": "mixreg_medoids.plots:draw_spread",
    }

    n_clusters: int
    r_compat: bool
    _n_passed_over: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the medoids, and put each row with its nearest.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The table. With ``metric="precomputed"``, a square or condensed matrix of distances.
        y : None
            Ignored.
        """
        thread_count(self.n_jobs)
        k = whole_number("n_clusters", self.n_clusters)
        source = self.read_distances(X)
        if k > (n := len(source.names)):
            raise InputError(f"n_clusters is {k}, and there are only {n} rows. Ask for fewer.")
        medoids = self._choose(source, k)
        self._n_passed_over = 0
        if self.metric_ != PRECOMPUTED and not self.r_compat:
            medoids = self._without_sparse_rows(source, medoids)
        distances = source.from_rows(medoids)
        are_distinct = np.count_nonzero(distances[:, medoids]) == k * (k - 1)
        if not are_distinct and not distances.min(axis=0).any():
            raise InputError(f"Fewer than {k} rows differ. Ask for fewer clusters.")
        return self.adopt(source, *self._number(source, medoids, distances), distances)

    def adopt(self, source: Source, medoids: Ints, labels: Ints, distances: Floats) -> Self:
        """For ``fit`` and R's objects: keep the medoids, with their ``distances`` to the rows."""
        k, least = len(medoids), distances.min(axis=0)
        self.medoid_indices_, self.inertia_ = medoids, float(least.sum())
        self.set_labels(labels, k)

        numbers, largest = pd.RangeIndex(1, k + 1, name="cluster"), np.zeros(k)
        np.maximum.at(largest, labels, least)
        means = np.bincount(labels, least) / np.bincount(labels)
        self.cluster_info_ = pd.DataFrame({"largest": largest, "mean": means}, numbers)
        self.medoids_ = self.data_.iloc[self.medoid_indices_].set_axis(numbers)
        self.cluster_centers_ = self._learned = None
        if isinstance(source, TableDistances):
            self.cluster_centers_ = source.values[self.medoid_indices_]
            if learn := source.metric.learn:
                self._learned = resolve(learn)(self.model_table())
        return self

    def _choose(self, source: Source, k: int) -> Ints:
        """The positions of the medoids, in rising order."""
        raise NotImplementedError

    def _without_sparse_rows(self, source: Source, medoids: Ints) -> Ints:
        """A row with few values is near to very many, and so would take their medoids' place."""
        if not self.data_.iloc[medoids].isna().any(axis=None):
            return medoids
        counts = self.data_.count(axis=1).to_numpy()
        full = np.flatnonzero(2 * counts >= counts.max())
        if np.isin(medoids, full).all() or len(full) <= len(medoids):
            return medoids
        self._n_passed_over = len(counts) - len(full)
        return self._choose_among(source, full, len(medoids))

    def _choose_among(self, source: Source, rows: Ints, k: int) -> Ints:
        return rows[self._choose(source.take(rows), k)]

    def _number(self, source: Source, medoids: Ints, distances: Floats) -> tuple[Ints, Ints]:
        """The medoids in the order of their clusters, and the labels."""
        labels, order = pd.factorize(nearest_medoids(distances, medoids)[0])
        return medoids[order], labels

    def _nearest(self, distances: Floats) -> Ints:
        """For each column of distances from the medoids, its cluster. Ties go as in `fit`."""
        order = self.medoid_indices_.argsort()
        return np.asarray(order[distances[order].argmin(axis=0)])

    def _method(self) -> str:
        """How they were chosen, for a methods section."""
        raise NotImplementedError

    def predict(self, X: Any) -> Ints:
        """The cluster of the nearest medoid, counting from 0.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            New rows. With ``metric="precomputed"``, their distances to every fitted object.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        given = self.metric_ == PRECOMPUTED
        return self._nearest(self._given_to_medoids(X) if given else self._measured_to_medoids(X))

    def chosen_metric(self) -> Metric:
        return rounded_as_daisy(super().chosen_metric())

    def plot_kinds(self) -> list[str]:
        has_rows = self.metric_ != PRECOMPUTED  # Given distances are not kept.
        suits = {
            "map": has_rows and self.data_.shape[1] > 1,
            "silhouette": has_rows and len(self.medoid_indices_) > 1,
        }
        return [kind for kind in self.plots if suits.get(kind, True)]

    def summary(self) -> Summary:
        summary = super().summary()
        n, k, name = len(self.labels_), len(self.medoid_indices_), type(self).__name__
        clusters = summary.tables["Clusters"]
        sizes = f" of {joined(f'{size:,}' for size in clusters['rows'])}" if 1 < k <= 10 else ""
        summary.title = f"Clusters around medoids ({name})"
        summary.headline = (
            f"{name} on {self.metric_phrase()} puts the {n:,} rows into "
            f"{counted(k, 'cluster')}{sizes}."
        )
        summary.facts |= {
            "Metric": self.metric_,
            "Clusters": k,
            "Sum of dissimilarities": self.inertia_,
            "Mean dissimilarity": self.inertia_ / n,
        }
        clusters["medoid"] = shown_names(self.data_.index)[self.medoid_indices_]
        for column, values in self.cluster_info_.items():
            clusters[f"{column} dissimilarity"] = values.to_numpy()
        if self.metric_ == PRECOMPUTED:
            del summary.facts["Columns"]
        else:
            summary.tables["Medoids"] = self.medoids_.copy()
        summary.notes += self.metric_notes()
        if self._n_passed_over:
            summary.notes.append(
                f"{counted(self._n_passed_over, 'row')} with under half of the values had no part "
                "in choosing the medoids. R makes such a row a medoid; r_compat=True repeats that."
            )
        summary.methods = (
            f"The {n:,} rows were divided into {counted(k, 'cluster')} by {self._method()}, using "
            f"{self.metric_phrase()}{' on z-scores' if self.scale_ is not None else ''}. The mean "
            f"dissimilarity to the nearest medoid was {self.inertia_ / n:.4g}."
        )
        summary.references.append(_KAUFMAN_ROUSSEEUW)
        return summary

    def _measured_to_medoids(self, X: Any) -> Floats:
        metric, frame = self.chosen_metric(), self.match_columns(X)
        if metric.mixed:
            self._refuse_codes(frame)
        else:
            values = self.read_new(X, allow_gaps=True)
            frame = pd.DataFrame(values, frame.index, self.medoids_.columns, copy=False)
        assert self.cluster_centers_ is not None
        if metric.prepare is not None and metric.learn is None:
            self._require_prepared_alone(metric)
        return self.training_distances(frame, self._learned).from_points(
            self.cluster_centers_, "medoid"
        )

    def _require_prepared_alone(self, metric: Metric) -> None:
        """If the other rows decide how one is prepared, new rows would get another scale."""
        alone = self.medoids_
        if not metric.mixed:
            values = self.to_model_units(numeric_values(alone, allow_gaps=True))
            alone = pd.DataFrame(values, columns=alone.columns)
        again, fitted = self.training_distances(alone).values, np.asarray(self.cluster_centers_)
        if again.shape != fitted.shape or not np.allclose(again, fitted, equal_nan=True):
            raise InputError(
                f"The {metric.name} metric prepares a row by the whole table, so it cannot place "
                "new rows. Its plugin must give it `learn`."
            )

    def _given_to_medoids(self, X: Any) -> Floats:
        frame, names = as_frame(X), self.clusters_.index
        if has_column_names(X) and not is_unnamed(names) and set(names) == set(frame.columns):
            frame = frame[names]
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} columns. Give the distances from each new object to all "
                f"{self.n_features_in_} that were fitted, in their order."
            )
        distances = numeric_values(frame.iloc[:, self.medoid_indices_])
        if (negative := (distances < -slack(distances.max())).any(axis=1)).any():
            row = describe_row(frame.index, int(negative.argmax()))
            raise InputError(f"A distance in {row} is negative. Give distances, not similarities.")
        return distances.T


def nearest_medoids(distances: Floats, medoids: Ints) -> tuple[Ints, Bools]:
    """For each row, the first of its nearest ``medoids``, and whether another is as near.

    A medoid belongs to itself.
    """
    nearest, tied = np.empty(distances.shape[1], np.int64), np.empty(distances.shape[1], bool)
    _first_least(distances, nearest, tied)
    nearest[medoids], tied[medoids] = np.arange(len(medoids)), False
    return nearest, tied


@kernel(allocates=False)
def _first_least(distances: Floats, nearest: Ints, tied: Bools) -> None:
    for j in range(len(nearest)):
        least, first, last = math.inf, 0, 0
        for m in range(len(distances)):
            first = m if distances[m, j] < least else first
            last = m if distances[m, j] <= least else last
            least = min(least, distances[m, j])
        nearest[j], tied[j] = first, first != last
