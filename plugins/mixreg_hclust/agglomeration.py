"""Agglomeration on the matrix of distances, for any linkage, with R's choice among ties.

A cluster is named by its first object. Its *partner* is a nearest cluster among those with a later
name, and the cluster that is closest to its partner merges next, the earliest on ties. A partner
is chosen afresh, as the earliest of the nearest, when either of the two has just merged.
Otherwise it gives way only to a new cluster that is strictly nearer.
"""

import math
from typing import Any

import numpy as np
from numba import int64, uint64

from mixreg import Linkage, PluginError, lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg.parallel import map_threads
from mixreg_hclust.pointers import INDICES, ROW, UPDATES, driver, row_update
from mixreg_hclust.prefetch import prefetch
from mixreg_hclust.tree import TIE, Merges

_UPDATES_AT_ONCE = 2**22
_LOOK_AHEAD = 24
_BATCH = 256


def agglomerate(distances: Floats, offsets: Ints, linkage: Linkage) -> Merges:
    """Merge the objects, overwriting the distance from i to j at ``offsets[i] + j``."""
    n, update = len(offsets), row_update(linkage)
    offsets = np.pad(offsets, (0, _LOOK_AHEAD))
    names = np.arange(n + _LOOK_AHEAD)
    closed = np.where(np.arange(n + WIDTH) < n, 0.0, np.inf)
    nearest, partners, earliest = np.zeros(n + WIDTH), np.empty(n, np.int64), np.ones(n, np.int64)
    pairs, heights = np.empty(2 * (n - 1), np.int64), np.empty(n - 1)
    state = distances, offsets, names, closed, nearest, partners, earliest, np.ones(n)
    kinds = ROW, INDICES, INDICES, ROW, ROW, INDICES, INDICES, ROW
    advance = driver(_advance, *kinds, INDICES, ROW, UPDATES, int64, int64)
    stride = max(1, _UPDATES_AT_ONCE // n)

    def run(first: int) -> int:
        n_tied = advance(*state, pairs, heights, update, first, min(first + stride, n - 1))
        if n_tied < 0:
            raise PluginError(
                f"The linkage {linkage.name!r} gave a distance that is not a finite number."
            )
        return int(n_tied)

    n_tied = sum(map_threads(run, range(0, n - 1, stride), 1, "Merging"))
    return Merges(pairs.reshape(-1, 2), heights, n_tied)


@kernel()
def cell(offsets: Ints, i: int, j: int) -> Any:
    """Where the distance between i and j is. Unsigned indices spare a test for negative ones."""
    return uint64(offsets[uint64(min(i, j))] + max(i, j))


@kernel()
def first_smallest(
    values: Floats, offset: int, closed: Floats, start: int, n: int
) -> tuple[float, int]:
    """The least ``values[offset + j]`` for j in ``start:n`` that is not closed, and its first j."""
    least, where = math.inf, -1
    for block in range(start, n, 4 * WIDTH):
        lows = lanes.full(math.inf)
        for j in range(block, min(block + 4 * WIDTH, n), WIDTH):
            lows = lanes.minimum(lanes.load(values, offset + j) + lanes.load(closed, j), lows)
        low = lanes.smallest(lows)
        if low < least:
            least, where = low, block
    if where >= 0:
        while values[offset + where] + closed[where] != least:
            where += 1
    return least, where


@kernel()
def _choose_partner(
    distances: Floats,
    offsets: Ints,
    closed: Floats,
    nearest: Floats,
    partners: Ints,
    earliest: Ints,
    k: int,
) -> None:
    nearest[k], partners[k] = first_smallest(distances, offsets[k], closed, k + 1, len(partners))
    earliest[k] = True


def _advance(
    distances: Floats,
    offsets: Ints,
    names: Ints,
    closed: Floats,
    nearest: Floats,
    partners: Ints,
    earliest: Ints,
    sizes: Floats,
    pairs: Ints,
    heights: Floats,
    update: Any,
    first: int,
    last: int,
) -> int:
    """Make merges ``first:last``. Return how many had a tie, or −1 if ``update`` failed.

    ``names`` lists the open clusters in order, ``sizes`` has theirs in the same places, and
    ``closed`` is 0 for those clusters and ∞ for the rest.
    ``earliest`` says whether a partner is known to be the earliest of the nearest.
    """
    n = len(sizes)
    if first == 0:
        for k in range(n):
            _choose_partner(distances, offsets, closed, nearest, partners, earliest, k)
    to_a, to_b = np.empty(_BATCH), np.empty(_BATCH)
    n_tied = 0
    for step in range(first, last):
        height, a = first_smallest(nearest, 0, closed, 0, n)
        if a < 0:
            return -1
        b, m = partners[a], n - step - 1
        pairs[2 * step], pairs[2 * step + 1], heights[step] = a, b, height
        closed[b] = math.inf
        place_a = place_b = 0
        for place in range(m + 1):
            place_a += names[place] < a
            place_b += names[place] < b
        n_a, n_b, row_a, row_b = sizes[place_a], sizes[place_b], offsets[a], offsets[b]
        later_names, later_sizes = names[place_b:], sizes[place_b:]
        for i in range(m - place_b):
            later_names[i], later_sizes[i] = later_names[i + 1], later_sizes[i + 1]

        # A batch of clusters lies before a, between a and b, or after b.
        n_rivals = start = 0
        while (start := start + (start == place_a)) < m:
            end = place_a if start < place_a else place_b if start < place_b else m
            count, batch = min(_BATCH, end - start), names[start:]
            if start < place_a:
                for i in range(count):
                    ahead = offsets[uint64(batch[i + _LOOK_AHEAD])]
                    prefetch(distances, ahead + a)
                    prefetch(distances, ahead + b)
                    row = offsets[uint64(batch[i])]
                    to_a[i], to_b[i] = distances[uint64(row + a)], distances[uint64(row + b)]
            elif start < place_b:
                for i in range(count):
                    prefetch(distances, offsets[uint64(batch[i + _LOOK_AHEAD])] + b)
                    to_a[i] = distances[uint64(row_a + batch[i])]
                    to_b[i] = distances[uint64(offsets[uint64(batch[i])] + b)]
            else:
                for i in range(count):
                    to_a[i] = distances[uint64(row_a + batch[i])]
                    to_b[i] = distances[uint64(row_b + batch[i])]
            found = update(to_a, to_b, height, n_a, n_b, sizes[start:], count, height * (1 + TIE))
            if found < 0:
                return -1
            n_rivals += found

            if start < place_a:
                for i in range(count):
                    k, new = uint64(batch[i]), to_a[i]
                    distances[uint64(offsets[k] + a)] = new
                    lost = (partners[k] == a) | (partners[k] == b)
                    if lost | (new <= nearest[k]):
                        if new < nearest[k] or (lost and new == nearest[k] and earliest[k]):
                            nearest[k], partners[k], earliest[k] = new, a, True
                        elif lost:
                            _choose_partner(
                                distances, offsets, closed, nearest, partners, earliest, batch[i]
                            )
                        elif a < partners[k]:
                            earliest[k] = False
            else:
                for i in range(count):
                    distances[uint64(row_a + batch[i])] = to_a[i]
                    if partners[uint64(batch[i])] == b:
                        _choose_partner(
                            distances, offsets, closed, nearest, partners, earliest, batch[i]
                        )
            start += count

        sizes[place_a] = n_a + n_b
        _choose_partner(distances, offsets, closed, nearest, partners, earliest, a)
        n_tied += height > 0 and n_rivals > 0
    return n_tied
