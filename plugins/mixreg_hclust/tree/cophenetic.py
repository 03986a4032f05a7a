"""The height at which each pair of objects first shares a cluster."""

import numpy as np
import pandas as pd
from numba import uint64

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.distances.condensed import Distances, map_blocks
from mixreg_hclust.tree.coding import TIE

_PAIRS_AT_ONCE = 2**18
"""With fewer, the threads spend much of their time waiting for the interpreter."""


class Cophenetic:
    """A tree as `Distances`."""

    terms = 1

    def __init__(self, order: Ints, closers: Ints, heights: Floats, names: pd.Index) -> None:
        self.names = names
        self._tree = order.argsort(), heights[closers], _later_gaps(closers)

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
def _later_gaps(closers: Ints) -> Ints:
    """For each gap, the nearest that a later merge closes: to its left, and to its right."""
    n_gaps = len(closers)
    later = np.empty((2, n_gaps), np.int64)
    for side in range(2):
        step = 2 * side - 1
        for gap in range(n_gaps - 1, -1, -1) if side else range(0, n_gaps, 1):
            other = gap + step
            while 0 <= other < n_gaps and closers[other] < closers[gap]:
                other = later[side, other]
            later[side, gap] = other
    return later


@kernel()
def _fill(
    positions: Ints, gap_heights: Floats, later_gaps: Ints, first: int, last: int, out: Floats
) -> None:
    """Two objects meet at the latest merge that closes a gap between their positions."""
    n = len(positions)
    by_position = np.empty(n)
    place = 0
    for i in range(first, last):
        for side in range(2):
            gap = positions[i] - 1 + side
            while 0 <= gap < n - 1:
                beyond, height = later_gaps[side, gap], gap_heights[gap]
                for position in range(min(gap, beyond), max(gap, beyond)):
                    by_position[uint64(position + 1)] = height
                gap = beyond
        later, target = positions[i + 1 :], out[place:]
        for j in range(len(later)):
            target[j] = by_position[uint64(later[j])]
        place += len(later)
