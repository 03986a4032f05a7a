"""Ward's linkage from cluster means, by chains of nearest neighbours.

Clusters a and b merge at height² = 2 |mean a − mean b|² / (1/n_a + 1/n_b). A merge brings no
cluster nearer, so two clusters that are each other's nearest can merge at once, in any order.
Means lie in strips of 32 near ones, and a search skips each strip whose box is too far away.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixreg import lanes, registry
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg.parallel import stop_if_cancelled
from mixreg.progress import progress_bar
from mixreg_hclust.copies import copies_first
from mixreg_hclust.distances import Rows
from mixreg_hclust.sweeps import squared_gaps
from mixreg_hclust.tree import TIE, Merges, has_ties

_TERMS_AT_ONCE = 2**27
_MEAN_ROUNDING = 2.0**-50


class _Clusters(NamedTuple):
    """By name. A mean is a row plus a shift, so that heights are exact far from the origin too."""

    rows: Floats
    centre: Floats
    shifts: Floats
    sizes: Floats
    pairs: Ints
    heights: Floats


class _Slots(NamedTuple):
    """The open clusters, arranged for searching. An empty slot has a mean of ∞."""

    names: Ints
    means: Floats
    inverse_sizes: Floats
    lows: Floats
    highs: Floats
    largest_inverse: Floats
    """Of each strip, as are the corners of its box, ``lows`` and ``highs``."""


class _Chain(NamedTuple):
    """Slots, each the nearest to the one before, at ``links``; and whether another was as near."""

    slots: Ints
    links: Floats
    tied: Ints
    holds: Ints
    counters: Ints
    """The length of the chain, the merges made, and those of them that had a tie."""


def ward_on_distances(rows: Rows, ties_as_in_r: bool) -> Merges | None:
    """ward.D2 on Euclidean distances. R's choice among ties needs the matrix's very rounding."""
    if rows.metric.name != "euclidean" or not rows.all_by_sweep:
        return None
    return copies_first(rows, lambda distinct, counts: _ward(distinct.values, counts, ties_as_in_r))


def ward_on_squares(rows: Rows, ties_as_in_r: bool) -> Merges | None:
    """ward.D on squared Euclidean distances: the same tree, with squared heights."""
    if rows.metric.name != "sqeuclidean":
        return None
    merges = ward_on_distances(replace(rows, metric=registry.metrics["euclidean"]), ties_as_in_r)
    return merges and replace(merges, heights=merges.heights**2)


def _ward(values: Floats, counts: Floats, give_up_on_ties: bool) -> Merges | None:
    n, d = values.shape
    pairs, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    centre = np.median(values[:: 1 + n // 256], axis=0)
    clusters = _Clusters(values, centre, np.zeros((n, d)), counts.copy(), pairs, heights)
    counters = np.zeros(3, np.int64)
    with progress_bar("Merging", n) as report:
        while (n_open := n - counters[1]) > 1:
            slots = _arrange(clusters)
            places, tied, holds = np.zeros((3, n_open), np.int64)
            chain = _Chain(places, np.zeros(n_open), tied, holds, counters)
            counters[0] = 0
            # Boxes grow and slots empty, so the clusters are arranged again when half are left.
            until = n - (n_open // 2 if n_open > 8 * WIDTH else 1)
            while counters[1] < until:
                stop_if_cancelled()
                _follow_chain(clusters, slots, chain, until, 1 + _TERMS_AT_ONCE // (n_open * d))
                if give_up_on_ties and counters[2]:
                    return None
                report(counters[1])
    rising = heights.argsort(kind="stable")
    heights = heights[rising]
    in_doubt = bool(counters[2] or has_ties(np.r_[0.0, heights]))
    if in_doubt and give_up_on_ties:
        return None
    return Merges(pairs[rising], heights, int(counters[2]), ties_as_in_r=not in_doubt)


def _arrange(clusters: _Clusters) -> _Slots:
    names = np.flatnonzero(clusters.sizes)
    means = (clusters.rows[names] - clusters.centre) + clusters.shifts[names]
    order = _near_ones_together(means)
    names, means = names[order], means[order]
    inverse_sizes = np.zeros(-(-len(names) // WIDTH) * WIDTH)
    inverse_sizes[: len(names)] = 1 / clusters.sizes[names]
    starts = np.arange(0, len(names), WIDTH)
    return _Slots(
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
            sample = points[part[:: 1 + len(part) // 64]]
            widest = (sample.max(axis=0) - sample.min(axis=0)).argmax()
            part[:] = part[points[part, widest].argpartition(half)]
            parts += [part[:half], part[half:]]
    return order


@kernel()
def _follow_chain(
    clusters: _Clusters, slots: _Slots, chain: _Chain, until: int, steps: int
) -> None:
    """Search ``steps`` times, or until ``until`` merges are made."""
    length, n_merged, n_tied = chain.counters[0], chain.counters[1], chain.counters[2]
    x, bounds = np.empty(len(clusters.centre)), np.empty(len(slots.largest_inverse))
    found = np.empty(WIDTH)
    first_open = 0
    for _ in range(steps):
        if n_merged == until:
            break
        if length == 0:
            while clusters.sizes[slots.names[first_open]] == 0:
                first_open += 1
            chain.slots[0], chain.links[0], chain.holds[first_open] = first_open, math.inf, True
            length = 1
        top = chain.slots[length - 1]
        link, nearest, chain.tied[length - 1] = _search(slots, top, x, bounds, found)
        if link < chain.links[length - 1] and not chain.holds[nearest]:
            chain.slots[length], chain.links[length], chain.holds[nearest] = nearest, link, True
            length += 1
        else:
            length -= 2
            below = chain.slots[length]
            _merge(clusters, slots, below, top, n_merged)
            chain.holds[below] = False
            n_tied += chain.tied[length] | chain.tied[length + 1]
            n_merged += 1
    chain.counters[0], chain.counters[1], chain.counters[2] = length, n_merged, n_tied


@kernel()
def _search(
    slots: _Slots, slot: int, x: Floats, bounds: Floats, found: Floats
) -> tuple[float, int, bool]:
    """Half the squared height to the nearest cluster, its slot, and whether another is as near."""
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
    turn, n_strips = 0, len(means)
    while turn < 2 * n_strips:
        s = home ^ turn
        turn += 1
        if s >= n_strips or bounds[s] > limit:
            continue
        costs = squared_gaps(x, means, s) / (lanes.load(inverse_sizes, s * WIDTH) + inverse)
        if lanes.smallest(costs) <= limit:
            lanes.store(costs, found, 0)
            for lane in range(WIDTH):
                if found[lane] < second and s * WIDTH + lane != slot:
                    second = max(least, found[lane])
                    if found[lane] < least:
                        least, nearest = found[lane], s * WIDTH + lane
            limit = (math.sqrt(least) * (1 + TIE) + slack) ** 2
    return least, nearest, second <= limit


@kernel()
def _merge(clusters: _Clusters, slots: _Slots, kept: int, emptied: int, step: int) -> None:
    a, b = slots.names[kept], slots.names[emptied]
    rows, shifts, sizes = clusters.rows, clusters.shifts, clusters.sizes
    share, squares, strip = sizes[b] / (sizes[a] + sizes[b]), 0.0, kept // WIDTH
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
    clusters.heights[step] = math.sqrt(2 * sizes[a] * share * squares)
    sizes[a], sizes[b] = sizes[a] + sizes[b], 0
    slots.inverse_sizes[kept] = 1 / sizes[a]
