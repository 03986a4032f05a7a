"""Centroid and median linkage from cluster means.

A union can be nearer than its parts, so merges must come in order. Each cluster notes its nearest
neighbour when it is made. The nearest pair is then in the note of the later of the two. A note
whose neighbour has gone falls back on its bound for the second nearest, and is renewed only when
that is the least. At a tie this route gives up.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.table import TableDistances
from mixreg_hclust.stored_data.means import (
    Clusters,
    Slots,
    arrange,
    from_means,
    merge,
    merges_until_rearranged,
    search,
    searches_at_once,
)
from mixreg_hclust.tree.coding import TIE, Merges

_METRICS = "euclidean", "sqeuclidean"
_ONLY_A_BOUND = -1.0


class _Notes(NamedTuple):
    """By name: the nearest cluster, its size at the time, and whether another was as near."""

    squares: Floats
    lows: Floats
    """The least of each `WIDTH` squares."""
    seconds: Floats
    partners: Ints
    partner_sizes: Floats
    tied: Ints
    places: Ints
    """The slot of each open cluster."""
    counters: Ints
    """The clusters that have had their first search, and the merges made."""


def centroid(rows: TableDistances, ties_as_in_r: bool) -> Merges | None:
    """Only where the matrix could be held, since ties need it."""
    return from_means(rows, _METRICS, partial(_in_order, halfway=False)) if ties_as_in_r else None


def median(rows: TableDistances, ties_as_in_r: bool) -> Merges | None:
    """As `centroid`, with each union halfway between its parts."""
    return from_means(rows, _METRICS, partial(_in_order, halfway=True)) if ties_as_in_r else None


def _in_order(clusters: Clusters, halfway: bool) -> Merges | None:
    n, counters = len(clusters.rows), np.zeros(2, np.int64)
    squares, seconds, partner_sizes = np.full((3, n + WIDTH), np.inf)
    lows = np.full((n // WIDTH**2 + 1) * WIDTH, np.inf)
    partners, tied, places = np.zeros((3, n), np.int64)
    notes = _Notes(squares, lows, seconds, partners, partner_sizes, tied, places, counters)
    with progress_bar("Merging", n) as report:
        while (n_open := n - counters[1]) > 1:
            slots, until = arrange(clusters, by_size=False), merges_until_rearranged(n, n_open)
            places[slots.names] = np.arange(n_open)
            while counters[1] < until:
                stop_if_cancelled()
                if not _advance(clusters, slots, notes, halfway, until, searches_at_once(slots)):
                    return None
                report(counters[1])
    return Merges(clusters.pairs, clusters.heights)


@kernel()
def _advance(
    clusters: Clusters, slots: Slots, notes: _Notes, halfway: bool, until: int, steps: int
) -> bool:
    """Search ``steps`` times, or until ``until`` merges are made. Return False at a tie."""
    x, bounds = np.empty(len(clusters.centre)), np.empty(len(slots.largest_inverse))
    squares, lows, seconds, partners, partner_sizes, tied, places, counters = notes
    found, sizes, n = np.empty(WIDTH), clusters.sizes, len(places)
    for _ in range(steps):
        n_strips = len(slots.means)
        if counters[0] < n:
            # Rows count as made in the order of their strips.
            a, n_strips = slots.names[counters[0]], counters[0] // WIDTH + 1
            counters[0] += 1
        elif counters[1] == until:
            break
        else:
            a = _place_of_least(squares, lows)
            b, limit = partners[a], squares[a] * (1 + TIE)
            if partner_sizes[a] == _ONLY_A_BOUND:
                pass
            elif partner_sizes[a] != sizes[b]:
                partner_sizes[a] = _ONLY_A_BOUND
                _note(squares, lows, a, seconds[a])
                continue
            elif partner_sizes[b] == _ONLY_A_BOUND and squares[b] <= limit:
                a = b
            else:
                b_has_rival = squares[b] <= limit and (tied[b] or partners[b] != a)
                _note(squares, lows, a, math.inf)
                _note(squares, lows, b, math.inf)
                if tied[a] or b_has_rival or squares[_place_of_least(squares, lows)] <= limit:
                    return False
                share, step = 0.5 if halfway else sizes[b] / (sizes[a] + sizes[b]), counters[1]
                apart = merge(clusters, slots, places[a], places[b], share, step)
                clusters.heights[step], counters[1] = math.sqrt(apart), step + 1
        least, slot, tied[a], seconds[a] = search(
            slots, places[a], n_strips, False, x, bounds, found
        )
        partners[a], partner_sizes[a] = slots.names[slot], sizes[slots.names[slot]]
        _note(squares, lows, a, least)
    return True


@kernel(inline="always")
def _note(squares: Floats, lows: Floats, name: int, square: float) -> None:
    squares[name] = square
    lows[name // WIDTH] = lanes.smallest(lanes.load(squares, name - name % WIDTH))


@kernel()
def _place_of_least(squares: Floats, lows: Floats) -> int:
    """The first name with the least square."""
    least, place = math.inf, 0
    for start in range(0, len(lows), WIDTH):
        low = lanes.smallest(lanes.load(lows, start))
        if low < least:
            least, place = low, start
    while lows[place] != least:
        place += 1
    place *= WIDTH
    while squares[place] != least:
        place += 1
    return place
