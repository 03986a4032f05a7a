"""Dissimilarities between two rows, rounded as R rounds them.

A column counts for a pair if its term is not NaN. Sums over c of p columns are scaled up to p.
"""

import math
from dataclasses import replace

import numpy as np

from mixreg import Metric
from mixreg.arrays import Floats
from mixreg.compute.compiled import kernel


@kernel(inline="always")
def _sum_of_powers(x: Floats, y: Floats, columns: int, power: float) -> tuple[float, int]:
    """Σ |x − y|^power over the first ``columns``, and the number of terms."""
    total, count = 0.0, 0
    for j in range(columns):
        gap = abs(x[j] - y[j])
        if not math.isnan(gap):
            total += gap if power == 1 else gap * gap if power == 2 else gap**power
            count += 1
    return total, count


def euclidean(x: Floats, y: Floats) -> float:
    total, count = _sum_of_powers(x, y, len(x), 2.0)
    return math.sqrt(total / (count / len(x)))


def sqeuclidean(x: Floats, y: Floats) -> float:
    """The square of the rounded distance, as R's ``dist(x)^2``."""
    total, count = _sum_of_powers(x, y, len(x), 2.0)
    return math.sqrt(total / (count / len(x))) ** 2


def manhattan(x: Floats, y: Floats) -> float:
    total, count = _sum_of_powers(x, y, len(x), 1.0)
    return total / (count / len(x))


def daisy_euclidean(x: Floats, y: Floats) -> float:
    """R's cluster package multiplies by p/c where dist divides by c/p, which rounds differently."""
    total, count = _sum_of_powers(x, y, len(x), 2.0)
    return math.sqrt(total * (len(x) / count))


def daisy_manhattan(x: Floats, y: Floats) -> float:
    total, count = _sum_of_powers(x, y, len(x), 1.0)
    return total * (len(x) / count)


def minkowski(x: Floats, y: Floats) -> float:
    """Each row ends with the power: see `preparation.with_power`."""
    columns, power = len(x) - 1, x[-1]
    total, count = _sum_of_powers(x, y, columns, power)
    mean = total / (count / columns)
    return mean * mean if power == 0.5 else math.pow(mean, 1 / power)  # As R, to the last bit.


def maximum(x: Floats, y: Floats) -> float:
    largest = -1.0
    for j in range(len(x)):
        if abs(x[j] - y[j]) > largest:
            largest = abs(x[j] - y[j])
    return largest if largest >= 0 else math.nan


def canberra(x: Floats, y: Floats) -> float:
    total, count = 0.0, 0
    for j in range(len(x)):
        term = abs(x[j] - y[j]) / (abs(x[j]) + abs(y[j]))
        if not math.isnan(term):
            total += term
            count += 1
    return total / (count / len(x))


def binary(x: Floats, y: Floats) -> float:
    """Of the columns in which either row is not 0, the share in which only one is."""
    count = either = only_one = 0
    for j in range(len(x)):
        if not math.isnan(x[j] - y[j]):
            count += 1
            either += x[j] != 0 or y[j] != 0
            only_one += (x[j] != 0) != (y[j] != 0)
    return only_one / max(either, 1) if count else math.nan


def correlation(x: Floats, y: Floats) -> float:
    """1 − r, over the columns that both rows have."""
    count = 0
    mean_x = mean_y = xx = yy = xy = 0.0
    for j in range(len(x)):
        if not math.isnan(x[j] - y[j]):
            # Running moments, which are exactly 0 for a row that does not vary.
            count += 1
            step_x, step_y = x[j] - mean_x, y[j] - mean_y
            mean_x += step_x / count
            mean_y += step_y / count
            xx += step_x * (x[j] - mean_x)
            yy += step_y * (y[j] - mean_y)
            xy += step_x * (y[j] - mean_y)
    return max(0.0, 1 - xy / math.sqrt(xx * yy)) if xx * yy > 0 else math.nan


@kernel()
def _shared_ranks(x: Floats, y: Floats) -> Floats:
    """Twice the ranks of x, less 1, in the columns that y has too."""
    shared = x[~np.isnan(x - y)]
    ordered = np.sort(shared)
    return np.searchsorted(ordered, shared) + np.searchsorted(ordered, shared, "right") + 0.0


_correlation = kernel()(correlation)


def spearman(x: Floats, y: Floats) -> float:
    """1 − ρ. The columns that both rows have are ranked afresh, as in R."""
    return _correlation(_shared_ranks(x, y), _shared_ranks(y, x))


def cosine(x: Floats, y: Floats) -> float:
    """1 − x·y / (|x| |y|), over the columns that both rows have."""
    xx = yy = xy = 0.0
    for j in range(len(x)):
        if not math.isnan(x[j] - y[j]):
            xx += x[j] * x[j]
            yy += y[j] * y[j]
            xy += x[j] * y[j]
    return max(0.0, 1 - xy / math.sqrt(xx * yy)) if xx * yy > 0 else math.nan


@kernel(inline="always")
def _bray_curtis(x: Floats, y: Floats) -> float:
    apart = total = 0.0
    for j in range(len(x)):
        if not math.isnan(x[j] - y[j]):
            apart += abs(x[j] - y[j])
            total += x[j] + y[j]
    return apart / total


def bray(x: Floats, y: Floats) -> float:
    """Σ |x − y| / Σ (x + y)"""
    return _bray_curtis(x, y)


def ruzicka(x: Floats, y: Floats) -> float:
    """1 − Σ min(x, y) / Σ max(x, y), which is 2B / (1 + B) for Bray and Curtis's B."""
    b = _bray_curtis(x, y)
    return 2 * b / (1 + b)


def gower(x: Floats, y: Floats) -> float:
    """The mean of min(|x − y|, 1), for rows coded by `preparation.gower_codes`."""
    total, count = 0.0, 0
    for j in range(len(x)):
        gap = abs(x[j] - y[j])
        if not math.isnan(gap):
            total += min(gap, 1.0)
            count += 1
    return total / count


def rounded_as_daisy(metric: Metric) -> Metric:
    """``metric`` as R's diana, pam and clara compute it for rows with gaps."""
    own = {"euclidean": daisy_euclidean, "manhattan": daisy_manhattan}
    return replace(metric, distance=own.get(metric.name, metric.distance))
