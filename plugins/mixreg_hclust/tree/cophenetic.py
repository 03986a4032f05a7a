"""The height at which each pair of objects first shares a cluster."""

import numpy as np
import pandas as pd
from numba import uint64

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.distances.condensed import Distances, map_blocks
from mixreg_hclust.tree.coding import TIE

_PAIRS_AT_ONCE = 2**18
"""With fewer, the threads spend much of their time waiting for the interpreter."""


class Cophenetic:
    """A tree as `Distances`."""

    terms = 1

    def __init__(self, order: Ints, closers: Ints, heights: Floats, names: pd.Index) -> None:
        self.names = names
        self._tree = order.argsort(), closers, heights

    def fill(self, first: int, last: int, out: Floats) -> None:
        _fill(*self._tree, first, last, out)


def correlation(one: Distances, other: Distances, n_jobs: int | None) -> float:
    """Pearson's r over all pairs, a block at a time. NaN if either side does not vary."""

    def moments(first: int, last: int, places: slice) -> tuple[float, ...]:
        x, y = np.empty((2, places.stop - places.start))
        one.fill(first, last, x)
        other.fill(first, last, y)
        return len(x), *_moments(x, y)

    counts, x, y, xx, yy, xy = np.array(map_blocks(moments, one, n_jobs, _PAIRS_AT_ONCE)).T
    mean_x, mean_y = np.average(x, weights=counts), np.average(y, weights=counts)
    x, y = x - mean_x, y - mean_y
    sd_x = np.sqrt((xx + counts * x * x).sum() / counts.sum())
    sd_y = np.sqrt((yy + counts * y * y).sum() / counts.sum())
    if sd_x <= TIE * mean_x or sd_y <= TIE * mean_y:
        return float("nan")
    return float(np.clip((xy + counts * x * y).sum() / counts.sum() / sd_x / sd_y, -1, 1))


@kernel(fastmath={"reassoc"})
def _moments(x: Floats, y: Floats) -> tuple[float, float, float, float, float]:
    """The two means, and the sums of squares and products about them."""
    sum_x = sum_y = xx = yy = xy = 0.0
    for i in range(len(x)):
        sum_x += x[i]
        sum_y += y[i]
    mean_x, mean_y = sum_x / len(x), sum_y / len(x)
    for i in range(len(x)):
        xx += (x[i] - mean_x) ** 2
        yy += (y[i] - mean_y) ** 2
        xy += (x[i] - mean_x) * (y[i] - mean_y)
    return mean_x, mean_y, xx, yy, xy


@kernel()
def _fill(
    positions: Ints, closers: Ints, heights: Floats, first: int, last: int, out: Floats
) -> None:
    """Two objects meet at the latest merge that closes a gap between their positions."""
    n, place = len(positions), 0
    meets_at = np.empty(n, np.int64)
    for i in range(first, last):
        to_left = to_right = 0
        for gap in range(positions[i] - 1, -1, -1):
            meets_at[uint64(gap)] = to_left = max(to_left, closers[uint64(gap)])
        for gap in range(positions[i], n - 1):
            meets_at[uint64(gap + 1)] = to_right = max(to_right, closers[uint64(gap)])
        later, target = positions[i + 1 :], out[place:]
        for j in range(len(later)):
            target[j] = heights[uint64(meets_at[uint64(later[j])])]
        place += len(later)
