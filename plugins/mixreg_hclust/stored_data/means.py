"""Clusters as their means, for the linkages that need no matrix of Euclidean distances.

The cost of joining a and b is |mean a − mean b|² / (1/n_a + 1/n_b), where each n counts as 2 unless
the linkage is Ward's. Means lie in strips of 32 near ones, and a search skips each strip whose box
is too far away.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.distances.table import TableDistances
from mixreg_hclust.stored_data.duplicates import copies_first
from mixreg_hclust.tree.coding import TIE, Merges

_TERMS_AT_ONCE = 2**27
_MEAN_ROUNDING = 2.0**-50


class Clusters(NamedTuple):
    """By name. A mean is a row plus a shift, so that heights are exact far from the origin too."""

    rows: Floats
    centre: Floats
    shifts: Floats
    sizes: Floats
    pairs: Ints
    heights: Floats

    @classmethod
    def of(cls, rows: Floats, counts: Floats) -> Self:
        n = len(rows)
        pairs, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
        centre = np.median(rows[:: 1 + n // 256], axis=0)
        return cls(rows, centre, np.zeros_like(rows), counts.copy(), pairs, heights)


class Slots(NamedTuple):
    """The open clusters, arranged for searching. An empty slot has a mean of ∞."""

    names: Ints
    means: Floats
    inverse_sizes: Floats
    lows: Floats
    highs: Floats
    largest_inverse: Floats
    """Of each strip, as are the corners of its box, ``lows`` and ``highs``."""


def from_means(
    rows: TableDistances, metrics: tuple[str, ...], route: Callable[[Clusters], Merges | None]
) -> Merges | None:
    """The tree of ``route``, if the rows have no gaps and one of these Euclidean ``metrics``."""
    if rows.metric.name not in metrics or not rows.all_by_sweep:
        return None
    merges = copies_first(
        rows, lambda distinct, counts: route(Clusters.of(distinct.values, counts))
    )
    return replace(merges, heights=merges.heights**2) if merges and rows.metric.squared else merges


def merges_until_rearranged(n: int, n_open: int) -> int:
    """Boxes grow and slots empty, so the clusters are arranged again when half are left."""
    return n - (n_open // 2 if n_open > 8 * WIDTH else 1)


def searches_at_once(slots: Slots) -> int:
    """As many as one kernel call may make without holding up Ctrl-C."""
    return 1 + _TERMS_AT_ONCE // slots.means.size


def arrange(clusters: Clusters, by_size: bool) -> Slots:
    """The open clusters, whose sizes enter the cost if ``by_size``."""
    names = np.flatnonzero(clusters.sizes)
    means = (clusters.rows[names] - clusters.centre) + clusters.shifts[names]
    order = _near_ones_together(means)
    names, means = names[order], means[order]
    inverse_sizes = np.zeros(-(-len(names) // WIDTH) * WIDTH)
    inverse_sizes[: len(names)] = 1 / clusters.sizes[names] if by_size else 0.5
    starts = np.arange(0, len(names), WIDTH)
    return Slots(
        names,
        lanes.to_strips(means, math.inf),
        inverse_sizes,
        lanes.to_strips(np.minimum.reduceat(means, starts), math.inf),
        lanes.to_strips(np.maximum.reduceat(means, starts), math.inf),
        lanes.to_strips(np.maximum.reduceat(inverse_sizes, starts)[:, None]).ravel(),
    )


def _near_ones_together(points: Floats) -> Ints:
    """The order of a k-d tree whose leaves are whole strips."""
    order = np.arange(len(points))
    parts = [order]
    while parts:
        part = parts.pop()
        if half := -(-len(part) // WIDTH) // 2 * WIDTH:
            part[:] = part[_widest_column(points, part).argpartition(half)]
            parts += [part[:half], part[half:]]
    return order


@kernel()
def _widest_column(points: Floats, part: Ints) -> Floats:
    """Of those rows, the column in which a sample of them has the widest range."""
    widest, extent, stride = 0, -1.0, 1 + len(part) // 64
    for j in range(points.shape[1]):
        low = high = points[part[0], j]
        for i in range(0, len(part), stride):
            low, high = min(low, points[part[i], j]), max(high, points[part[i], j])
        if high - low > extent:
            widest, extent = j, high - low
    column = np.empty(len(part))
    for i in range(len(part)):
        column[i] = points[part[i], widest]
    return column


@kernel()
def search(
    slots: Slots, slot: int, n_strips: int, by_size: bool, x: Floats, bounds: Floats, found: Floats
) -> tuple[float, int, bool, float]:
    """In the first ``n_strips``: the least cost of joining another cluster, its slot, whether
    another is as near, and a cost that no other is below."""
    means, inverse_sizes = slots.means, slots.inverse_sizes
    home, inverse, squared_length = slot // WIDTH, inverse_sizes[slot], 0.0
    for j in range(len(x)):
        x[j] = means[home, j, slot % WIDTH]
        squared_length += x[j] * x[j]
    slack = _MEAN_ROUNDING * math.sqrt(squared_length / inverse)

    for s in range(len(slots.lows)):
        total = lanes.full(0.0)
        for j in range(len(x)):
            below, above = lanes.load(slots.lows, s, j) - x[j], x[j] - lanes.load(slots.highs, s, j)
            gap = lanes.maximum(lanes.maximum(below, above), 0.0)
            total += gap * gap
        total /= lanes.load(slots.largest_inverse, s * WIDTH) + inverse
        lanes.store(total, bounds, s * WIDTH)

    least = second = limit = math.inf
    nearest = -1
    # Neighbouring strips hold near clusters, so the search spreads out from home.
    turn = 0
    while turn < 2 * n_strips:
        s = home ^ turn
        turn += 1
        if s >= n_strips:
            continue
        if bounds[s] > limit:
            second = min(second, bounds[s])
            continue
        costs = lanes.full(0.0)
        for j in range(len(x)):
            gap = lanes.load(means, s, j) - x[j]
            costs = lanes.fma(gap, gap, costs)
        if by_size:
            costs /= lanes.load(inverse_sizes, s * WIDTH) + inverse
        low = lanes.smallest(costs)
        if low > limit:
            second = min(second, low)
        else:
            lanes.store(costs, found, 0)
            for lane in range(WIDTH):
                if found[lane] < second and s * WIDTH + lane != slot:
                    second = max(least, found[lane])
                    if found[lane] < least:
                        least, nearest = found[lane], s * WIDTH + lane
            limit = (math.sqrt(least) * (1 + TIE) + slack) ** 2
    return least, nearest, second <= limit, second


@kernel()
def merge(
    clusters: Clusters, slots: Slots, kept: int, emptied: int, share: float, step: int
) -> float:
    """Move a mean by ``share`` of the way to another. Return the squared distance between them."""
    a, b = slots.names[kept], slots.names[emptied]
    rows, shifts, sizes = clusters.rows, clusters.shifts, clusters.sizes
    squares, strip = 0.0, kept // WIDTH
    for j in range(rows.shape[1]):
        gap = (rows[b, j] - rows[a, j]) + (shifts[b, j] - shifts[a, j])
        squares += gap * gap
        shifts[a, j] += share * gap
        mean = (rows[a, j] - clusters.centre[j]) + shifts[a, j]
        slots.means[strip, j, kept % WIDTH] = mean
        slots.means[emptied // WIDTH, j, emptied % WIDTH] = math.inf
        box = strip // WIDTH, j, strip % WIDTH
        slots.lows[box], slots.highs[box] = min(slots.lows[box], mean), max(slots.highs[box], mean)
    clusters.pairs[step, 0], clusters.pairs[step, 1] = a, b
    sizes[a], sizes[b] = sizes[a] + sizes[b], 0
    return squares
