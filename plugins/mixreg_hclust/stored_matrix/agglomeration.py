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

from mixreg import Linkage, PluginError
from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads, stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.compiling import INDEX_TABLE, ROW, TABLE, driver
from mixreg.distances.condensed import row_offsets
from mixreg_hclust.stored_matrix.lance_williams import UPDATES, row_update
from mixreg_hclust.tree.coding import TIE, Merges

_NAME, _OFFSET, _PARTNER, _EARLIEST = range(4)
"""The rows of ``indices``: where a cluster's distances are, and whether its partner is known to be
the earliest of the nearest."""
_SIZE, _NEAREST, _CLOSED, _ZERO = range(4)
"""The rows of ``numbers``. By name, an open cluster is 0 and a closed one ∞ in `_CLOSED`."""
_UPDATES_AT_ONCE = 2**21
_BATCH = 512


def agglomerate(distances: Floats, n: int, linkage: Linkage, n_jobs: int | None) -> Merges:
    """Merge n objects, overwriting their `condensed` distances."""
    indices, numbers = _singletons(n)
    pairs, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    advance = driver(_advance, ROW, INDEX_TABLE, TABLE, int64, int64, INDEX_TABLE, ROW, UPDATES)
    state, update = (distances, indices, numbers, n), row_update(linkage)
    stride, n_tied = max(1, _UPDATES_AT_ONCE // n), 0

    def choose(first: int) -> None:
        _choose_partners(*state, first, min(first + stride, n))

    map_threads(choose, range(0, n, stride), n_jobs)
    with progress_bar("Merging", n) as report:
        for first in range(0, n - 1, stride):
            stop_if_cancelled()
            steps = slice(first, first + stride)
            if (found := advance(*state, n - first, pairs[steps], heights[steps], update)) < 0:
                raise _not_finite(linkage)
            n_tied += found
            report(first)
    return Merges(pairs, heights, n_tied)


def agglomerate_each(distances: Floats, n: int, linkage: Linkage) -> Ints:
    """`Merges.pairs` for each row of ``distances``. Small trees take less time than a call."""
    padded = np.zeros((len(distances), distances.shape[1] + WIDTH))
    padded[:, :-WIDTH] = distances
    pairs = np.empty((len(distances), n - 1, 2), np.int64)
    each = driver(_each, TABLE, INDEX_TABLE, TABLE, int64[:, :, ::1], UPDATES)
    if not each(padded, *_singletons(n), pairs, row_update(linkage)):
        raise _not_finite(linkage)
    return pairs


def _singletons(n: int) -> tuple[Ints, Floats]:
    """``indices`` and ``numbers`` before any merge."""
    indices, numbers = np.zeros((4, n + WIDTH), np.int64), np.zeros((4, n + WIDTH))
    indices[_NAME, :n], indices[_OFFSET, :n], numbers[_SIZE] = np.arange(n), row_offsets(n), 1
    numbers[_CLOSED, n:] = numbers[_NEAREST, n:] = np.inf
    return indices, numbers


def _not_finite(linkage: Linkage) -> PluginError:
    return PluginError(f"The linkage {linkage.name!r} gave a distance that is not a finite number.")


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
def _choose_partners(
    distances: Floats, indices: Ints, numbers: Floats, n: int, first: int, last: int
) -> None:
    """Afresh, for the clusters at places ``first:last``."""
    for place in range(first, last):
        numbers[_NEAREST, place], indices[_PARTNER, place] = first_smallest(
            distances, indices[_OFFSET, place], numbers[_CLOSED], indices[_NAME, place] + 1, n
        )
        indices[_EARLIEST, place] = True


@kernel()
def _place_of(names: Ints, count: int, name: int) -> int:
    """Where ``name`` is among the first ``count`` names, which are in order."""
    low = 0
    while count > 1:
        half = count // 2
        low += half * (names[low + half] <= name)
        count -= half
    return low


@kernel()
def _close_up(table: Floats | Ints, n_rows: int, place: int, count: int) -> None:
    """Drop a column from the first rows, leaving ``count``."""
    for row in range(n_rows):
        later = table[row, place:]
        for i in range(count - place):
            later[i] = later[i + 1]


def _advance(
    distances: Floats,
    indices: Ints,
    numbers: Floats,
    n: int,
    m: int,
    pairs: Ints,
    heights: Floats,
    update: Any,
) -> int:
    """Make a merge for each of ``heights``. Return how many had a tie, or −1 if ``update`` failed.

    The m open clusters have the first columns of ``indices`` and ``numbers``, in the order of their
    names, which are below n.
    """
    names, offsets, partners = indices[_NAME], indices[_OFFSET], indices[_PARTNER]
    sizes, nearest, earliest = numbers[_SIZE], numbers[_NEAREST], indices[_EARLIEST]
    to_a, to_b = np.zeros(_BATCH + WIDTH), np.empty(_BATCH)
    n_tied = 0
    for step in range(len(heights)):
        height, place_a = first_smallest(nearest, 0, numbers[_ZERO], 0, m)
        if place_a < 0:
            return -1
        a, b = names[place_a], partners[place_a]
        place_b = _place_of(names, m, b)
        pairs[step, 0], pairs[step, 1], heights[step] = a, b, height
        n_a, n_b, row_a, row_b = sizes[place_a], sizes[place_b], offsets[place_a], offsets[place_b]
        m -= 1
        _close_up(indices, len(indices), place_b, m)
        _close_up(numbers, _NEAREST + 1, place_b, m)
        numbers[_CLOSED, b] = nearest[m] = math.inf

        # A batch of clusters lies before a, between a and b, or after b.
        n_rivals = start = 0
        while (start := start + (start == place_a)) < m:
            end = place_a if start < place_a else place_b if start < place_b else m
            count, batch, rows = min(_BATCH, end - start), names[start:], offsets[start:]
            if start < place_a:
                for i in range(count):
                    to_a[i] = distances[uint64(rows[i] + a)]
                    to_b[i] = distances[uint64(rows[i] + b)]
            elif start < place_b:
                for i in range(count):
                    to_a[i] = distances[uint64(row_a + batch[i])]
                    to_b[i] = distances[uint64(rows[i] + b)]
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
                    distances[uint64(rows[i] + a)] = to_a[i]
            else:
                for i in range(count):
                    distances[uint64(row_a + batch[i])] = to_a[i]

            for group in range(0, count if start < place_b else 0, WIDTH):
                first, n_affected = uint64(start + group), 0
                for i in range(uint64(WIDTH)):
                    nearer = (start < place_a) & (to_a[uint64(group) + i] <= nearest[first + i])
                    n_affected += nearer | (partners[first + i] == a) | (partners[first + i] == b)
                for i in range(group, min(group + WIDTH, count) if n_affected else 0):
                    k, new = uint64(start + i), to_a[i] if start < place_a else math.inf
                    lost = (partners[k] == a) | (partners[k] == b)
                    if not lost | (new <= nearest[k]):
                        continue
                    if new < nearest[k] or (lost and new == nearest[k] and earliest[k]):
                        nearest[k], partners[k], earliest[k] = new, a, True
                    elif lost:
                        _choose_partners(distances, indices, numbers, n, start + i, start + i + 1)
                    elif a < partners[k]:
                        earliest[k] = False
            start += count

        sizes[place_a] = n_a + n_b
        _choose_partners(distances, indices, numbers, n, place_a, place_a + 1)
        n_tied += height > 0 and n_rivals > 0
    return n_tied


_advance_inside = kernel()(_advance)


def _each(distances: Floats, indices: Ints, numbers: Floats, pairs: Ints, update: Any) -> bool:
    n = pairs.shape[1] + 1
    heights = np.empty(n - 1)
    for tree in range(len(distances)):
        state = distances[tree], indices.copy(), numbers.copy(), n
        _choose_partners(*state, np.int64(0), n)  # type: ignore[arg-type]
        if _advance_inside(*state, n, pairs[tree], heights, update) < 0:
            return False
    return True
