"""Single linkage as a minimum spanning tree, by Prim's algorithm."""

import math
from typing import Any

import numpy as np
from numba import int64

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.lanes import WIDTH
from mixreg.parallel import stop_if_cancelled
from mixreg.progress import progress_bar
from mixreg_hclust.distances import Rows
from mixreg_hclust.matrix_free import by_height, n_repeats
from mixreg_hclust.pointers import INDICES, ROW, STRIPS, SWEEP, driver
from mixreg_hclust.tree import Merges

_TERMS_AT_ONCE = 2**25


def spanning_tree(rows: Rows, counts: Floats, give_up_on_ties: bool) -> Merges | None:
    """The edges of the tree, shortest first. Their lengths are R's heights to the last bit."""
    if not rows.metric.ignores_constants:
        return None  # Other metrics can fail for a pair, which only the matrix would reveal.
    n, d = rows.values.shape
    strips = lanes.to_strips(rows.values[:-1], padding=math.inf)
    reach, anchors, fresh = np.full((3, len(strips) * WIDTH), math.inf)
    newest, names = rows.values[-1].copy(), np.arange(n)
    pairs, heights = np.empty(2 * (n - 1), np.int64), np.empty(n - 1)
    state = strips, names, reach, anchors, fresh, newest, pairs, heights
    grow = driver(_grow, STRIPS, INDICES, ROW, ROW, ROW, ROW, INDICES, ROW, SWEEP, int64, int64)
    stride = max(1, _TERMS_AT_ONCE // (n * d))
    with progress_bar("Merging", n) as report:
        for first in range(0, n - 1, stride):
            stop_if_cancelled()
            last = min(first + stride, n - 1)
            grow(*state, rows.sweep, first, last)
            if give_up_on_ties and n_repeats(np.sort(heights[first:last]), 0.0):
                return None
            report(last)
    return by_height(pairs.reshape(-1, 2), heights, 0.0)


def _grow(
    strips: Floats,
    names: Ints,
    reach: Floats,
    anchors: Floats,
    fresh: Floats,
    newest: Floats,
    pairs: Ints,
    heights: Floats,
    sweep: Any,
    first: int,
    last: int,
) -> None:
    """Add edges ``first:last``.

    The rows outside the tree fill the first slots of ``strips``, and the row that joined last is
    named just after them. Each is ``reach`` away from its anchor, the nearest row inside.
    """
    for step in range(first, last):
        outside = len(names) - 1 - step
        sweep(newest, strips, 0, (outside + WIDTH - 1) // WIDTH, fresh)
        least, slot = math.inf, 0
        for start in range(0, outside, WIDTH):
            new, old = lanes.load(fresh, start), lanes.load(reach, start)
            anchor = lanes.if_less(new, old, names[outside], lanes.load(anchors, start))
            lanes.store(anchor, anchors, start)
            nearer = lanes.minimum(new, old)
            lanes.store(nearer, reach, start)
            low = lanes.smallest(nearer)
            if low < least:
                least, slot = low, start
        while reach[slot] != least:
            slot += 1
        pairs[2 * step], pairs[2 * step + 1], heights[step] = anchors[slot], names[slot], least

        end = outside - 1
        for j in range(len(newest)):
            newest[j] = strips[slot // WIDTH, j, slot % WIDTH]
            strips[slot // WIDTH, j, slot % WIDTH] = strips[end // WIDTH, j, end % WIDTH]
            strips[end // WIDTH, j, end % WIDTH] = math.inf
        names[slot], names[end] = names[end], names[slot]
        reach[slot], anchors[slot] = reach[end], anchors[end]
        reach[end] = math.inf
