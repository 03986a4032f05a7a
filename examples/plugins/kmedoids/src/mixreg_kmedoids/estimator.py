"""Partitioning around medoids (PAM): a greedy start, then the best swap until none helps."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import mixreg
from mixreg.limits import require_memory
from mixreg.settings import whole_number


class KMedoids(mixreg.Clusterer):
    """The k rows that are nearest, on average, to all the others.

    n_clusters : the number of clusters
    standardize : cluster the z-scores of the columns
    """

    row_attributes = ("cluster_centers_", "medoid_indices_")

    def __init__(self, n_clusters=2, *, standardize=False):
        self.n_clusters = n_clusters
        self.standardize = standardize

    def fit(self, X, y=None):
        k = whole_number("n_clusters", self.n_clusters)
        values = self.read_training(X, standardize=self.standardize, min_rows=max(k, 2))
        if len(np.unique(values, axis=0)) < k:
            raise mixreg.InputError(f"Fewer than {k} rows differ. Ask for fewer clusters.")
        require_memory(16 * len(values) ** 2, "The matrix of distances", "Use a sample of rows.")
        distances = cdist(values, values)
        medoids = []
        for _ in range(k):
            medoids.append(_best_addition(distances, medoids)[1])
        medoids = _swapped(distances, medoids)

        # As in R, clusters are numbered in the order in which the rows first meet them.
        labels, order = pd.factorize(distances[medoids].argmin(axis=0))
        self.medoid_indices_ = np.array(medoids)[order]
        self.cluster_centers_ = values[self.medoid_indices_]
        self.mean_distance_ = float(distances[medoids].min(axis=0).mean())
        self.set_labels(labels, k)
        return self

    def predict(self, X):
        """The nearest medoid to each row, counting from 0."""
        return cdist(self.read_new(X), self.cluster_centers_).argmin(axis=1)

    def summary(self):
        summary = super().summary()
        summary.headline = f"The rows were grouped around {len(self.cluster_centers_)} medoids."
        summary.facts["Mean distance to the medoid"] = self.mean_distance_
        summary.methods = "The rows were partitioned around medoids, by Euclidean distance."
        return summary


def _best_addition(distances, medoids):
    """The least total distance that one more medoid gives, and that medoid."""
    nearest = distances[medoids].min(axis=0, initial=np.inf)
    totals = np.minimum(distances, nearest).sum(axis=1)
    return totals.min(), int(totals.argmin())


def _swapped(distances, medoids):
    while True:
        rests = [medoids[:m] + medoids[m + 1 :] for m in range(len(medoids))]
        (total, added), rest = min((_best_addition(distances, rest), rest) for rest in rests)
        if total >= distances[medoids].min(axis=0).sum() * (1 - 1e-12):
            return medoids
        medoids = [*rest, added]
