"""Agglomeration by chains of nearest neighbours, for linkages whose merges may come in any order.

Two clusters that are each other's nearest can merge at once. A chain works in one neighbourhood at
a time, so only the clusters that it has visited need a row of distances, and those rows are whole:
nearly all the work runs along them. Without ties the tree is unique, so it is R's; at the first
tie this route gives up.
"""

import math
from typing import Any

import numpy as np
from numba import boolean, int64, none, uint64

from mixreg import Linkage
from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.compiling import INDICES, ROW, STRIPS, SWEEP, TABLE, driver
from mixreg.distances.condensed import are_usable
from mixreg.distances.table import TableDistances
from mixreg_hclust.stored_matrix.agglomeration import first_smallest
from mixreg_hclust.stored_matrix.lance_williams import UPDATES, row_update
from mixreg_hclust.stored_matrix.triangles import Triangle, cell
from mixreg_hclust.tree.coding import TIE, Merges, has_ties

_TERMS_AT_ONCE = 2**26
_READ_ONLY = ROW.copy(readonly=True)


def nn_chain(
    source: TableDistances | Triangle,
    linkage: Linkage,
    squared: bool,
    lower: Triangle | None = None,
) -> Merges | None:
    """R's tree, from rows that have a sweep, or from an upper half and perhaps the ``lower`` too.

    Returns None at a tie or an unusable distance, or if half of all objects need a row at once.
    """
    swept: tuple[Any, ...] = (None,) * 3
    stored: tuple[Any, ...] = (None,) * 4
    if isinstance(source, TableDistances):
        n, terms = len(source.names), source.terms
        swept = source.values, lanes.to_strips(source.values), source.sweep
    else:
        n, terms, stored = len(source.offsets), 10, (*source, *(lower or (None, None)))
    given, kinds = swept + stored, (TABLE, STRIPS, SWEEP, *(_READ_ONLY, INDICES) * 2)
    kinds = tuple(none if each is None else kind for each, kind in zip(given, kinds, strict=True))
    # An odd number of cache lines in a row keeps a column from crowding one part of the cache.
    rows = np.empty((n // 2, 8 * ((n + WIDTH) // 8 + 1 | 1)))
    names, homes, chain = np.arange(n), np.zeros(n, np.int64), np.zeros(n, np.int64)
    closed = np.where(np.arange(n + WIDTH) < n, 0.0, np.inf)
    pairs, heights, counters = np.empty(2 * (n - 1), np.int64), np.empty(n - 1), np.array([n, 0])
    spare = np.arange(len(rows))
    state = rows, names, homes, spare, chain, counters, np.ones(n), closed, pairs, heights
    kinds += TABLE, *[INDICES] * 5, ROW, ROW, INDICES, ROW
    follow, update = driver(_follow, *kinds, UPDATES, boolean, int64, int64), row_update(linkage)
    stride = max(1, _TERMS_AT_ONCE // (n * terms))
    with progress_bar("Merging", n) as report:
        for first in range(0, n - 1, stride):
            stop_if_cancelled()
            if not follow(*given, *state, update, squared, first, min(first + stride, n - 1)):
                return None
            report(first)
    rising = heights.argsort()
    if has_ties(heights[rising]):
        return None
    return Merges(pairs.reshape(-1, 2)[rising], heights[rising])


@kernel()
def _copy(source: Floats, offset: int, target: Floats, start: int, stop: int) -> None:
    for j in range(start, stop):
        target[uint64(j)] = source[uint64(offset + j)]


def _follow(
    values: Floats,
    strips: Floats,
    sweep: Any,
    distances: Floats,
    offsets: Ints,
    lower: Floats,
    lower_offsets: Ints,
    rows: Floats,
    names: Ints,
    homes: Ints,
    spare: Ints,
    chain: Ints,
    counters: Ints,
    sizes: Floats,
    closed: Floats,
    pairs: Ints,
    heights: Floats,
    update: Any,
    squared: bool,
    first: int,
    last: int,
) -> bool:
    """Make merges ``first:last``, or return False. Either the sweep or the distances are None.

    Each open cluster has a column. The unvisited objects come first; a visited cluster's distances
    are in ``rows[homes[column]]``. The rows not in use are those of ``spare[visited:]``.
    """
    unvisited, length = counters[0], counters[1]
    by_name = np.empty(len(names))
    for step in range(first, last):
        m = len(names) - step
        while True:
            b = chain[length - 1] if length else m - 1
            if b < unvisited:
                # Visit b: it changes places with the last unvisited object, and gets a row.
                if m - unvisited == len(spare):
                    return False
                home, name = spare[m - unvisited], names[b]
                unvisited -= 1
                names[b], names[unvisited], homes[unvisited] = names[unvisited], name, home
                row = rows[home]
                if lower is not None:
                    _copy(lower, lower_offsets[name], by_name, 0, name)
                    _copy(distances, offsets[name], by_name, name + 1, len(names))
                    for k in range(unvisited):
                        row[k] = by_name[uint64(names[k])]
                elif distances is not None:
                    for k in range(unvisited):
                        row[k] = distances[cell(offsets, name, names[k])]
                if sweep is not None:
                    for j in range(values.shape[1]):
                        strips[b // WIDTH, j, b % WIDTH] = values[names[b], j]
                    sweep(values[name], strips, 0, (unvisited + WIDTH - 1) // WIDTH, row)
                if not are_usable(row[:unvisited]):
                    return False
                if squared:
                    for k in range(unvisited):
                        row[k] *= row[k]
                for k in range(unvisited + 1, m):
                    other = uint64(homes[uint64(k)])
                    row[uint64(k)] = distance = rows[other, uint64(b)]
                    rows[other, uint64(b)] = rows[other, uint64(unvisited)]
                    rows[other, uint64(unvisited)] = distance
                b = unvisited
                row[b] = math.inf
            length = max(length, 1)
            chain[length - 1] = b
            height, a = first_smallest(rows[homes[b]], 0, closed, 0, m)
            if length > 1 and rows[homes[b], chain[length - 2]] == height:
                break
            if length == len(chain):
                return False
            chain[length] = a
            length += 1

        length -= 2
        a, b = min(chain[length], b), max(chain[length], b)
        pairs[2 * step], pairs[2 * step + 1], heights[step] = names[a], names[b], height
        row, gone = rows[homes[a]], rows[homes[b]]
        row[a] = row[b] = gone[a] = gone[b] = 2 * height  # Neither is a rival.
        if update(row, gone, height, sizes[a], sizes[b], sizes, m, height * (1 + TIE)):
            return False
        sizes[a] += sizes[b]

        # The last column takes the place of b's.
        m -= 1
        spare[m - unvisited] = homes[b]
        names[b], homes[b], sizes[b], closed[m] = names[m], homes[m], sizes[m], math.inf
        for link in range(length):
            if chain[link] == a or chain[link] == b:
                return False  # The linkage has brought a union nearer than its parts.
            chain[link] = b if chain[link] == m else chain[link]
        row[b] = row[m]
        for k in range(unvisited, m):
            other = uint64(homes[uint64(k)])
            rows[other, uint64(b)] = rows[other, uint64(m)]
            rows[other, uint64(a)] = row[uint64(k)]
        row[a] = math.inf
    counters[0], counters[1] = unvisited, length
    return True
