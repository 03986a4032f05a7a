"""Centroid and median linkage from cluster means.

A union can be nearer than its parts, so merges must come in order. Each cluster notes its nearest
neighbour when it is made. The nearest pair is then in the note of the later of the two, and a note
whose neighbour has gone is renewed only when it is the least. At a tie this route gives up.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg.parallel import stop_if_cancelled
from mixreg.progress import progress_bar
from mixreg_hclust.agglomeration import first_smallest
from mixreg_hclust.distances import Rows
from mixreg_hclust.means import (
    Clusters,
    Slots,
    arrange,
    from_means,
    merge,
    merges_until_rearranged,
    search,
    searches_at_once,
)
from mixreg_hclust.tree import TIE, Merges

_METRICS = "euclidean", "sqeuclidean"


class _Notes(NamedTuple):
    """By name: the nearest cluster, its size at the time, and whether another was as near."""

    squares: Floats
    partners: Ints
    partner_sizes: Floats
    tied: Ints
    closed: Floats
    places: Ints
    """The slot of each open cluster."""
    counters: Ints
    """The clusters that have had their first search, and the merges made."""


def centroid(rows: Rows, ties_as_in_r: bool) -> Merges | None:
    """Only where the matrix could be held, since ties need it."""
    return from_means(rows, _METRICS, partial(_in_order, halfway=False)) if ties_as_in_r else None


def median(rows: Rows, ties_as_in_r: bool) -> Merges | None:
    """As `centroid`, with each union halfway between its parts."""
    return from_means(rows, _METRICS, partial(_in_order, halfway=True)) if ties_as_in_r else None


def _in_order(clusters: Clusters, halfway: bool) -> Merges | None:
    n, counters = len(clusters.rows), np.zeros(2, np.int64)
    squares, partner_sizes, closed = np.zeros((3, n + WIDTH))
    partners, tied, places = np.zeros((3, n), np.int64)
    notes = _Notes(squares, partners, partner_sizes, tied, closed, places, counters)
    closed[n:] = np.inf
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
    squares, partners, partner_sizes, tied, closed, places, counters = notes
    found, sizes, n = np.empty(WIDTH), clusters.sizes, len(places)
    for _ in range(steps):
        if counters[0] < n:
            a = slots.names[counters[0]]
            counters[0] += 1
        elif counters[1] == until:
            break
        else:
            least, a = first_smallest(squares, 0, closed, 0, n)
            b, limit = partners[a], least * (1 + TIE)
            if sizes[b] == partner_sizes[a]:
                closed[a] = closed[b] = math.inf
                b_has_rival = squares[b] <= limit and (tied[b] or partners[b] != a)
                if tied[a] or b_has_rival or first_smallest(squares, 0, closed, 0, n)[0] <= limit:
                    return False
                share, step = 0.5 if halfway else sizes[b] / (sizes[a] + sizes[b]), counters[1]
                apart = merge(clusters, slots, places[a], places[b], share, step)
                clusters.heights[step], closed[a], counters[1] = math.sqrt(apart), 0.0, step + 1
        squares[a], slot, tied[a] = search(slots, places[a], x, bounds, found)
        partners[a], partner_sizes[a] = slots.names[slot], sizes[slots.names[slot]]
    return True
