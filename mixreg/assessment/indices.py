"""Numbers that say how compact and separate clusters are, and how well two clusterings agree.

scipy.optimize and sklearn.metrics take longer to import than most fits, so they wait until needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from mixreg import registry
from mixreg.arrays import Floats, Ints
from mixreg.class_names import AXES
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.data.inputs import as_frame, numeric_values
from mixreg.data.sampling import sample_rows
from mixreg.distances.clusterer import PRECOMPUTED, MetricSetting, distances_of
from mixreg.distances.condensed import square
from mixreg.distances.matrices import refuse_distances
from mixreg.errors import InputError
from mixreg.settings import whole_number
from mixreg.summary import Summarised, Summary

SILHOUETTE_ROWS = 5000
MOST_CELLS = 10**6
_CELLS_AT_ONCE = 2**16
_COLUMNS_AT_ONCE = 64
_CLOSE = 1e-4
_DENSE_CELLS = 2**12
_SKLEARN_METRICS = (
    *("l1", "l2", "nan_euclidean", "seuclidean", "mahalanobis", "haversine", "hamming", "dice"),
    *("matching", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule"),
)


def silhouette(
    X: Any,
    clusters: Any,
    *,
    metric: MetricSetting = "euclidean",
    p: float = 2.0,
    max_rows: int = SILHOUETTE_ROWS,
) -> pd.Series:
    """Each row's silhouette width, from -1 (misplaced) to 1; the mean judges the clustering.

    ``metric`` and ``p`` are as in `HClust`; scikit-learn's other names work too. Of more than
    ``max_rows`` rows, a fixed random sample is measured, and the result holds just those.
    """
    is_condensed = metric == PRECOMPUTED and np.ndim(X) == 1
    index = pd.RangeIndex(len(clusters)) if is_condensed else as_frame(X).index
    codes = cluster_codes(clusters, len(index))
    rows = sample_rows(len(index), whole_number("max_rows", max_rows, 2))
    if _needs_no_matrix(X, metric):
        values = numeric_values(refuse_distances(as_frame(X)).iloc[rows])
        widths = silhouette_widths(values, codes[rows], str(metric))
    else:
        source = distances_of(X, metric, p)
        one_per_row(clusters, len(source.names))
        source = source if len(rows) == len(index) else source.take(rows)
        widths = silhouette_widths(square(source), codes[rows], PRECOMPUTED)
    return pd.Series(widths, index[rows], name="silhouette")


def _needs_no_matrix(X: Any, metric: MetricSetting) -> bool:
    """Euclidean distances without gaps, and the metrics that only scikit-learn has."""
    if metric == "euclidean":
        return not as_frame(X).isna().any(axis=None)
    return metric in _SKLEARN_METRICS and str(metric) not in registry.metrics


def silhouette_widths(values: Floats, codes: Ints, metric: str = "euclidean") -> Floats:
    """(b − a) / max(a, b), for mean distances a to a row's own cluster and b to the next."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("Silhouettes need at least two clusters.")
    members = membership(codes)

    a, b = np.empty((2, len(codes)))
    first = 0
    for distances in _column_blocks(values, metric):
        sums, places = members @ distances, np.arange(distances.shape[1])
        rows, first = first + places, first + len(places)
        a[rows] = sums[codes[rows], places] / np.maximum(1, sizes[codes[rows]] - 1)
        sums[codes[rows], places] = np.inf
        b[rows] = (sums / sizes[:, None]).min(axis=0)
    larger = np.maximum(a, b)
    return np.divide(b - a, larger, np.zeros(len(a)), where=(larger > 0) & (sizes[codes] > 1))


def _column_blocks(values: Floats, metric: str) -> Iterator[Floats]:
    """The square matrix of distances, a few columns at a time."""
    if metric == "precomputed":
        yield values
    elif metric == "euclidean":
        centred = values - np.median(values, axis=0)  # Far from 0, x·x − 2x·y + y·y would cancel.
        squares, ones = (centred**2).sum(axis=1), np.ones(len(values))
        left = np.column_stack([centred, squares, ones])
        right = np.column_stack([-2 * centred, ones, squares])
        for first in range(0, len(values), _COLUMNS_AT_ONCE):
            stop_if_cancelled()
            columns = slice(first, first + _COLUMNS_AT_ONCE)
            block = left @ right[columns].T
            # It still does for rows that are close together, so those are subtracted.
            i, j = np.divmod(np.flatnonzero(block <= _CLOSE * squares[columns]), block.shape[1])
            for start in range(0, len(i), len(values)):
                rows, places = i[start : start + len(values)], j[start : start + len(values)]
                block[rows, places] = np.square(values[rows] - values[first + places]).sum(axis=1)
            yield np.sqrt(block, out=block)
    else:
        from sklearn.metrics import pairwise_distances_chunked

        yield from (
            rows.T for rows in pairwise_distances_chunked(values, metric=metric, working_memory=16)
        )


def calinski_harabasz(X: Any, clusters: Any) -> float:
    """Variance between clusters over variance within them. Higher is better."""
    values = numeric_values(refuse_distances(as_frame(X)))
    codes = cluster_codes(clusters, len(values))
    if not 1 < codes.max() + 1 < len(values):
        raise InputError("Calinski-Harabasz needs at least two clusters, and fewer than the rows.")
    return variance_ratio(values, codes)


def variance_ratio(values: Floats, numbers: Ints) -> float:
    """`calinski_harabasz` of checked input; 1 if no cluster has any spread."""
    (within, between), k = _squares(values, numbers), np.count_nonzero(np.bincount(numbers))
    return float(between * (len(values) - k) / (within * (k - 1))) if within else 1.0


def within_squares(values: Floats, numbers: Ints) -> float:
    """The sum of squared distances from rows to the means of their clusters."""
    return _squares(values, numbers)[0]


def _squares(values: Floats, numbers: Ints) -> tuple[float, float]:
    """The sums of squares within clusters and between them."""
    sizes = np.bincount(numbers)
    means = membership(numbers) @ values / np.maximum(1, sizes)[:, None]
    between = sizes @ ((means - sizes @ means / len(values)) ** 2).sum(axis=1)
    length, within = 1 + _CELLS_AT_ONCE // values.shape[1], 0.0
    for first in range(0, len(values), length):
        rows = slice(first, first + length)
        within += np.square(values[rows] - means.take(numbers[rows], axis=0)).sum()
    return float(within), float(between)


def membership(numbers: Ints, weights: Floats | None = None) -> Any:
    """Clusters by rows: a product with it adds up each cluster's rows."""
    n, k = len(numbers), numbers.max() + 1
    entries = np.ones(n) if weights is None else weights.astype(np.float64, copy=False)
    if n * k <= _DENSE_CELLS:  # Making a sparse table would take longer than the product.
        return (numbers == np.arange(k)[:, None]) * entries
    return csc_array((entries, numbers, np.arange(n + 1)), shape=(k, n))


def adjusted_rand(first: Any, second: Any) -> float:
    """Agreement of two labellings of the same rows: 1 if they are alike, about 0 by chance."""
    one, other = cluster_codes(first, len(first)), cluster_codes(second, len(first))
    return adjusted_rand_of_numbers(one, other)


def adjusted_rand_of_numbers(one: Ints, other: Ints) -> float:
    """`adjusted_rand` of numbers from 0."""
    pairs = np.unique(one * (other.max(initial=0) + 1) + other, return_counts=True)[1]
    both, first, second, every = (
        float(np.sum(n * (n - 1.0)))
        for n in (pairs, np.bincount(one), np.bincount(other), len(one))
    )
    if first == second == both:
        return 1.0
    chance = first * second / every
    return (both - chance) / ((first + second) / 2 - chance)


def cluster_codes(clusters: Any, n_rows: int) -> Ints:
    """Any labels as numbers from 0."""
    labels = one_per_row(clusters, n_rows)
    if labels.hasnans:
        raise InputError(f"Row {labels.isna().argmax() + 1} has no label. Leave such rows out.")
    return pd.factorize(labels)[0].astype(np.int64)


def one_per_row(labels: Any, n_rows: int) -> pd.Series:
    """Labels as a Series on positions, since they match rows by position."""
    if np.shape(labels) != (n_rows,):
        raise InputError(f"Give one label for each of {n_rows} rows, not {np.shape(labels)}.")
    return pd.Series(labels).reset_index(drop=True)


@dataclass(repr=False)
class CrossTable(Summarised):
    """Known labels against clusters."""

    counts: pd.DataFrame
    """A row for each label, and a column for each cluster."""
    matching: dict[Any, Any]
    """The label of each cluster, in the one-to-one matching that gets the most rows right."""
    errors: int
    adjusted_rand: float
    n_rows: int
    """The rows that have both a label and a cluster."""
    unit: str = "rows"

    def summary(self) -> Summary:
        pairs = ", ".join(f"{cluster} = {label}" for cluster, label in self.matching.items())
        counts = self.counts
        if counts.index.name in AXES:  # Known labels are not the fit's classes.
            counts = counts.rename_axis(f"known {counts.index.name}")
        return Summary(
            "Known labels against clusters",
            f"With the best matching of clusters to labels, {self.errors:,} of {self.n_rows:,} "
            f"{self.unit} ({self.errors / self.n_rows:.1%}) are misplaced.",
            {"Best matching": pairs, "Errors": self.errors, "Adjusted Rand": self.adjusted_rand},
            {"Known labels against clusters": counts},
        )


def cross_table(labels: Any, clusters: Any, *, noise: Any = None) -> CrossTable:
    """Count known ``labels`` by cluster. The ``noise`` cluster is matched to no label."""
    from scipy.optimize import linear_sum_assignment

    found = one_per_row(clusters, len(clusters))
    known = one_per_row(labels, len(found))
    both = known.notna() & found.notna()
    if not both.any():
        raise InputError("No row has both a known label and a cluster.")
    (rows, names), (columns, numbers) = (pd.factorize(s[both], sort=True) for s in (known, found))
    if len(names) * len(numbers) > MOST_CELLS:
        raise InputError(
            f"{len(names):,} labels by {len(numbers):,} clusters is too large a table. "
            "The labels should be groups, not names or measurements."
        )
    counts = contingency(rows, columns)
    matchable = counts * np.array([number != noise for number in numbers])
    pairs = [
        (j, i) for j, i in zip(*linear_sum_assignment(matchable.T, maximize=True), strict=True)
    ]
    return CrossTable(
        pd.DataFrame(
            counts,
            pd.Index(list(names), name=known.name or "label"),
            pd.Index(list(numbers), name="cluster"),
        ),
        {numbers.tolist()[j]: names.tolist()[i] for j, i in pairs if matchable[i, j]},
        len(rows) - int(sum(matchable[i, j] for j, i in pairs)),
        adjusted_rand_of_numbers(rows, columns),
        len(rows),
    )


def contingency(first: Ints, second: Ints, weights: Any = None) -> Any:
    """How many rows have each pair of numbers."""
    shape = int(first.max()) + 1, int(second.max()) + 1
    return np.bincount(first * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape)
