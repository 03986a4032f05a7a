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
from mixreg_hclust.pointers import INDICES, ROW, UPDATE, driver, pointer
from mixreg_hclust.prefetch import prefetch
from mixreg_hclust.tree import TIE, Merges

_UPDATES_AT_ONCE = 2**22
_LOOK_AHEAD = 24


def agglomerate(distances: Floats, offsets: Ints, sizes: Floats, linkage: Linkage) -> Merges:
    """Merge clusters of ``sizes``, overwriting the distance from i to j at ``offsets[i] + j``."""
    n = len(sizes)
    update = pointer(linkage.update, UPDATE, f"linkage {linkage.name!r}")
    offsets = np.pad(offsets, (0, _LOOK_AHEAD))
    names = np.arange(n + _LOOK_AHEAD)
    closed = np.where(np.arange(n + WIDTH) < n, 0.0, np.inf)
    nearest, partners, earliest = np.zeros(n + WIDTH), np.empty(n, np.int64), np.ones(n, np.int64)
    pairs, heights = np.empty(2 * (n - 1), np.int64), np.empty(n - 1)
    state = distances, offsets, names, closed, nearest, partners, earliest, sizes.copy()
    kinds = ROW, INDICES, INDICES, ROW, ROW, INDICES, INDICES, ROW
    advance = driver(_advance, *kinds, INDICES, ROW, UPDATE, int64, int64)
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
def first_smallest(
    values: Floats, offset: int, closed: Floats, start: int, n: int
) -> tuple[float, int]:
    """The least ``values[offset + j]`` for j in ``start:n`` that is not closed, and its first j."""
    least, where = math.inf, -1
    for j in range(start, n, WIDTH):
        low = lanes.smallest(lanes.load(values, offset + j) + lanes.load(closed, j))
        if low < least:
            least, where = low, j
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

    ``names`` lists the open clusters in order, and ``closed`` is 0 for those and ∞ for the rest.
    ``earliest`` says whether a partner is known to be the earliest of the nearest.
    """
    n = len(sizes)
    if first == 0:
        for k in range(n):
            _choose_partner(distances, offsets, closed, nearest, partners, earliest, k)
    n_tied = 0
    for step in range(first, last):
        height, a = first_smallest(nearest, 0, closed, 0, n)
        if a < 0:
            return -1
        b = partners[a]
        pairs[2 * step], pairs[2 * step + 1], heights[step] = a, b, height
        closed[b] = math.inf
        n_a, n_b, row_a, row_b = sizes[a], sizes[b], offsets[a], offsets[b]
        as_near = height * (1 + TIE)
        n_rivals = 0

        # Unsigned indices spare the test for counting from the end.
        place = 0
        while names[uint64(place)] < a:
            k = uint64(names[uint64(place)])
            ahead = offsets[uint64(names[uint64(place + _LOOK_AHEAD)])]
            prefetch(distances, ahead + a)
            prefetch(distances, ahead + b)
            ak, bk = uint64(offsets[k] + a), uint64(offsets[k] + b)
            n_rivals += min(distances[ak], distances[bk]) <= as_near
            distances[ak] = new = update(distances[ak], distances[bk], height, n_a, n_b, sizes[k])
            if not abs(new) < math.inf:
                return -1
            lost = (partners[k] == a) | (partners[k] == b)
            if lost | (new <= nearest[k]):
                if new < nearest[k] or (lost and new == nearest[k] and earliest[k]):
                    nearest[k], partners[k], earliest[k] = new, a, True
                elif lost:
                    _choose_partner(
                        distances, offsets, closed, nearest, partners, earliest, int64(k)
                    )
                elif a < partners[k]:
                    earliest[k] = False
            place += 1

        place += 1
        while names[uint64(place)] < b:
            k = uint64(names[uint64(place)])
            prefetch(distances, offsets[uint64(names[uint64(place + _LOOK_AHEAD)])] + b)
            ak, bk = uint64(row_a) + k, uint64(offsets[k] + b)
            n_rivals += min(distances[ak], distances[bk]) <= as_near
            distances[ak] = new = update(distances[ak], distances[bk], height, n_a, n_b, sizes[k])
            if not abs(new) < math.inf:
                return -1
            if partners[k] == b:
                _choose_partner(distances, offsets, closed, nearest, partners, earliest, int64(k))
            place += 1

        for later in range(place, n - step - 1):
            names[uint64(later)] = names[uint64(later + 1)]
            k = uint64(names[uint64(later)])
            ak, bk = uint64(row_a) + k, uint64(row_b) + k
            n_rivals += min(distances[ak], distances[bk]) <= as_near
            distances[ak] = new = update(distances[ak], distances[bk], height, n_a, n_b, sizes[k])
            if not abs(new) < math.inf:
                return -1

        sizes[a] = n_a + n_b
        _choose_partner(distances, offsets, closed, nearest, partners, earliest, a)
        n_tied += height > 0 and n_rivals > 0
    return n_tied
