"""The gap statistic's measure of how widely clusters are spread."""

import math
from functools import partial

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.assessment.indices import within_squares
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import map_threads

_TERMS_AT_ONCE = 2**24


def dispersions(values: Floats, clusterings: Ints, power: float) -> Floats:
    """For each row of ``clusterings``, W = ½ Σ over clusters of (Σ over pairs distanceᵖ) / size."""
    if power == 2:
        return np.array([within_squares(values, numbers) / 2 for numbers in clusterings])
    n, d = values.shape
    sizes = np.array([np.bincount(numbers)[numbers] for numbers in clusterings])
    length = max(1, _TERMS_AT_ONCE // (n * (d + len(clusterings))))
    part = partial(_from_rows, values.T.copy(), clusterings, sizes, power, length)
    return np.asarray(np.sum(map_threads(part, range(0, n, length), 1), axis=0) / 2)


@kernel(fastmath={"reassoc"})
def _from_rows(
    columns: Floats, clusterings: Ints, sizes: Ints, power: float, length: int, first: int
) -> Floats:
    """The part of 2W from the pairs whose earlier row is one of ``length`` from ``first``."""
    d, n = columns.shape
    totals, distances = np.zeros(len(clusterings)), np.zeros(n)
    for i in range(first, min(first + length, n)):
        n_later = n - 1 - i
        for j in range(d):
            later, x = columns[j, i + 1 :], columns[j, i]
            for row in range(n_later):
                distances[row] = (distances[row] if j else 0.0) + (later[row] - x) ** 2
        if power == 1:
            for row in range(n_later):
                distances[row] = math.sqrt(distances[row])
        else:
            for row in range(n_later):
                distances[row] **= power / 2
        for c in range(len(clusterings)):
            numbers, own, total = clusterings[c, i + 1 :], clusterings[c, i], 0.0
            for row in range(n_later):
                total += distances[row] * (numbers[row] == own)
            totals[c] += total / sizes[c, i]
    return totals
