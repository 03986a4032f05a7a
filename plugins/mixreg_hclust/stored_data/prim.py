"""Single linkage as a minimum spanning tree, by Prim's algorithm."""

import math
from typing import Any

import numpy as np
from numba import int64

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.compiling import INDICES, ROW, STRIPS, SWEEP, driver
from mixreg.distances.table import TableDistances
from mixreg_hclust.stored_data.duplicates import copies_first
from mixreg_hclust.stored_data.single_ties import merges_in_r_order
from mixreg_hclust.tree.coding import Merges

_TERMS_AT_ONCE = 2**25


def spanning_tree(rows: TableDistances, ties_as_in_r: bool) -> Merges | None:
    """R's tree to the last bit, whether or not that is demanded."""
    if not rows.all_by_sweep or not rows.metric.ignores_constants:
        return None  # An empty slot holds ∞, which only sums of differences put out of reach.
    return copies_first(rows, lambda distinct, counts: _prim(distinct))


def _prim(rows: TableDistances) -> Merges:
    n, d = rows.values.shape
    strips = lanes.to_strips(rows.values[:-1], padding=math.inf)
    reach, lows, fresh, sources = np.full((4, len(strips) * WIDTH), math.inf)
    newest, names = rows.values[-1].copy(), np.arange(n)
    heights, parents = np.empty(n - 1), np.zeros(n, np.int64)
    state = strips, names, reach, lows, fresh, sources, newest, heights, parents
    grow = driver(_grow, STRIPS, INDICES, *[ROW] * 6, INDICES, SWEEP, int64, int64)
    stride = max(1, _TERMS_AT_ONCE // (n * d))
    with progress_bar("Merging", n) as report:
        for first in range(0, n - 1, stride):
            stop_if_cancelled()
            last = min(first + stride, n - 1)
            grow(*state, rows.sweep, first, last)
            report(last)
    return merges_in_r_order(rows, names[::-1].copy(), heights, parents)


def _grow(
    strips: Floats,
    names: Ints,
    reach: Floats,
    lows: Floats,
    fresh: Floats,
    sources: Floats,
    newest: Floats,
    heights: Floats,
    parents: Ints,
    sweep: Any,
    first: int,
    last: int,
) -> None:
    """Add edges ``first:last``.

    The rows outside the tree fill the first slots of ``strips``, each ``reach`` away from the row
    that joined it at the step in ``sources``. ``lows`` has each strip's least reach.
    ``names`` lists them, and then the rows inside, the newest first.
    """
    for step in range(first, last):
        outside = len(names) - 1 - step
        n_strips = (outside + WIDTH - 1) // WIDTH
        sweep(newest, strips, 0, n_strips, fresh)
        least, slot = math.inf, 0
        for s in range(n_strips):
            new, old = lanes.load(fresh, s * WIDTH), lanes.load(reach, s * WIDTH)
            if lanes.smallest(lanes.minimum(new - old, 0.0)) < 0:
                source = lanes.if_less(new, old, step, lanes.load(sources, s * WIDTH))
                lanes.store(source, sources, s * WIDTH)
                lanes.store(lanes.minimum(new, old), reach, s * WIDTH)
                lows[s] = lanes.smallest(lanes.load(reach, s * WIDTH))
            if lows[s] < least:
                least, slot = lows[s], s * WIDTH
        while reach[slot] != least:
            slot += 1
        heights[step], parents[step + 1] = least, int(sources[slot])

        end = outside - 1
        for j in range(len(newest)):
            newest[j] = strips[slot // WIDTH, j, slot % WIDTH]
            strips[slot // WIDTH, j, slot % WIDTH] = strips[end // WIDTH, j, end % WIDTH]
            strips[end // WIDTH, j, end % WIDTH] = math.inf
        names[slot], names[end] = names[end], names[slot]
        reach[slot], sources[slot] = reach[end], sources[end]
        reach[end] = math.inf
        for s in (slot // WIDTH, end // WIDTH):
            lows[s] = lanes.smallest(lanes.load(reach, s * WIDTH))
