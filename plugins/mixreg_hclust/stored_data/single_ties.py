"""The merges of single linkage in R's order, ties included, without a matrix.

In the order of the leaves of any single-linkage tree, every cluster is a run of neighbours. The
clusters that unite at one height form a *knot*. By R's rules (see `agglomeration`) knots go in
the order of their names. In each, the earliest cluster takes its partner, and then, one at a time,
the earliest cluster that it touches: that has a row at just this height from one of its own.
"""

import math
from typing import Any

import numpy as np
from numba import int64

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.distances.compiling import INDEX_TABLE, INDICES, ROW, STRIPS, SWEEP, TABLE, driver
from mixreg.distances.table import TableDistances
from mixreg_hclust.tree.coding import TIE, Merges, layout, r_coding

_TERMS_AT_ONCE = 2**27


def merges_in_r_order(rows: TableDistances, ends: Ints, heights: Floats) -> Merges:
    """The merges for the links of a minimum spanning tree, which are in order of height."""
    n = len(ends) + 1
    merge, sizes = r_coding(ends, keep_sides=True)
    order, closers = layout(merge, sizes)
    positions, gaps, linked_to = np.empty(n, np.int64), np.empty(n - 1, np.int64), np.arange(n)
    positions[order], gaps[closers] = np.arange(n), np.arange(n - 1)
    gaps = gaps[np.lexsort((gaps, heights))]
    linked = positions[ends]
    linked_to[linked.ravel()] = linked[:, ::-1].ravel()
    knots = np.empty((n - 1, 3), np.int64)
    _find_knots(gaps, heights, order.copy(), np.arange(n), knots)
    knots = knots[np.lexsort((knots[:, 0], heights))]

    values = rows.values[order]
    strips = lanes.to_strips(values)
    runs = np.column_stack([positions, positions + 1])
    lineage = np.column_stack([np.r_[:n, knots[:, 0]], np.full(2 * n - 1, n)])
    scratch = np.full((3, len(strips) * WIDTH), math.inf)
    taken = np.empty(n - 1, np.int64)
    fixed = values, strips, order, linked_to, knots, heights
    state = runs, order.copy(), np.arange(n), lineage, scratch, taken
    fixed_types = TABLE, STRIPS, INDICES, INDICES, INDEX_TABLE, ROW
    state_types = INDEX_TABLE, INDICES, INDICES, INDEX_TABLE, TABLE, INDICES
    untie = driver(_untie, *fixed_types, *state_types, SWEEP, int64)
    step = 0
    while step < n - 1:
        stop_if_cancelled()
        step = untie(*fixed, *state, rows.sweep, step)

    next_heights = heights[lineage[n:-1, 1]]
    n_tied = ((heights[:-1] > 0) & (next_heights <= heights[:-1] * (1 + TIE))).sum()
    return Merges(np.column_stack([knots[:, 0], taken]), heights, int(n_tied))


@kernel()
def _find_knots(gaps: Ints, heights: Floats, names: Ints, far_ends: Ints, knots: Ints) -> None:
    """For each gap, lowest first: the name of its knot, and where the knot starts and stops."""
    for step in range(len(gaps)):
        start, last = far_ends[gaps[step]], far_ends[gaps[step] + 1]
        far_ends[start], far_ends[last] = last, start
        names[start] = min(names[start], names[gaps[step] + 1])
        knots[step, 0], knots[step, 1], knots[step, 2] = names[start], start, last + 1
    for step in range(len(gaps) - 2, -1, -1):
        if heights[step] == heights[step + 1] and knots[step, 1] == knots[step + 1, 1]:
            knots[step, 0], knots[step, 2] = knots[step + 1, 0], knots[step + 1, 2]


def _untie(
    values: Floats,
    strips: Floats,
    order: Ints,
    linked_to: Ints,
    knots: Ints,
    heights: Floats,
    runs: Ints,
    name_at: Ints,
    nodes: Ints,
    lineage: Ints,
    scratch: Floats,
    taken: Ints,
    sweep: Any,
    step: int,
) -> int:
    """Find which cluster is ``taken`` at each merge from ``step`` on, and return how far that got.

    A cluster lies at ``runs[name]`` and is ``nodes[name]`` of the tree; row i is node i, and merge
    s makes node n + s. ``lineage`` holds each node's name and the merge that ends it. By position,
    ``waiting`` names the knot's clusters that are yet to be taken, ``touched`` those in reach, and
    ``linked_to`` the other end of a link of the spanning tree.
    """
    n, d = values.shape
    waiting, touched, fresh = scratch[0], scratch[1], scratch[2]
    work = 0
    while step < n - 1 and work < _TERMS_AT_ONCE:
        name, start, stop = knots[step, 0], knots[step, 1], knots[step, 2]
        opens = step == 0 or knots[step - 1, 1] != start or knots[step - 1, 2] != stop
        closes = step == n - 2 or knots[step + 1, 1] != start or knots[step + 1, 2] != stop
        if opens and closes:
            other = name_at[runs[name, 1] if name_at[start] == name else start]
        else:
            newest = name if opens else taken[step - 1]
            if opens:
                _name_positions(waiting, name_at, runs, start, stop)
            low, high = runs[newest, 0], runs[newest, 1]
            _forget(waiting, touched, low, high)
            # Sweep from whichever has fewer rows: the newest cluster, or the rest of the knot.
            if 2 * (high - low) <= stop - start:
                for left, right in ((start, runs[name, 0]), (runs[name, 1], stop)):
                    for p in range(low, high):
                        sweep(values[p], strips, left // WIDTH, -(-right // WIDTH), fresh)
                        _mark_touched(fresh, heights[step], waiting, touched, left, right)
                work += (high - low) * (stop - start) * d
            else:
                for p in range(start, stop):
                    if low <= linked_to[p] < high:
                        touched[p] = waiting[p]
                    elif waiting[p] < touched[p]:
                        sweep(values[p], strips, low // WIDTH, -(-high // WIDTH), fresh)
                        if _least(fresh, low, high) <= heights[step]:
                            touched[p] = waiting[p]
                        work += (high - low) * d
            if opens:
                other = _partner(order, touched, start, stop, lineage, nodes[name] - n)
            else:
                other = int(_least(touched, start, stop))
            if closes:
                _forget(waiting, touched, runs[other, 0], runs[other, 1])
        taken[step] = other
        lineage[nodes[name], 1] = lineage[nodes[other], 1] = step
        nodes[name] = n + step
        if closes:
            runs[name, 0], runs[name, 1], name_at[start] = start, stop, name
        step += 1
    return step


@kernel()
def _name_positions(waiting: Floats, name_at: Ints, runs: Ints, start: int, stop: int) -> None:
    while start < stop:
        name = name_at[start]
        run = waiting[start : runs[name, 1]]
        for p in range(len(run)):
            run[p] = name
        start += len(run)


@kernel()
def _forget(waiting: Floats, touched: Floats, start: int, stop: int) -> None:
    for run in (waiting[start:stop], touched[start:stop]):
        for p in range(len(run)):
            run[p] = math.inf


@kernel()
def _mark_touched(
    distances: Floats, height: float, waiting: Floats, touched: Floats, start: int, stop: int
) -> None:
    for p in range(start - start % WIDTH, stop, WIDTH):
        before, name = lanes.load(touched, p), lanes.load(waiting, p)
        lanes.store(lanes.if_less(height, lanes.load(distances, p), before, name), touched, p)


@kernel()
def _least(values: Floats, start: int, stop: int) -> float:
    least = math.inf
    rest = stop - (stop - start) % WIDTH
    for p in range(start, rest, WIDTH):
        least = min(least, lanes.smallest(lanes.load(values, p)))
    for p in range(rest, stop):
        least = min(least, values[p])
    return least


@kernel()
def _partner(order: Ints, touched: Floats, start: int, stop: int, lineage: Ints, since: int) -> int:
    """Replay a cluster's choices among the rows that it touches, ``since`` the merge that made it.

    It chooses the earliest-named of their clusters, and again each time that this one merges.
    """
    n = len(order)
    nodes, count = np.empty(stop - start, np.int64), 0
    for p in range(start, stop):
        if touched[p] < math.inf:
            nodes[count] = order[p]
            count += 1
    while True:
        chosen = 0
        for i in range(count):
            while lineage[nodes[i], 1] <= since:
                nodes[i] = n + lineage[nodes[i], 1]
            if lineage[nodes[i], 0] < lineage[nodes[chosen], 0]:
                chosen = i
        since = lineage[nodes[chosen], 1]
        if since == n:
            return int(lineage[nodes[chosen], 0])
