"""Prim's algorithm on all pairs of rows, by any metric, in linear memory.

It starts from the first row. Of equally near rows it takes the earliest, and links that to the one
that has been in the tree longest.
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
from mixreg.compute.progress import progress_bar
from mixreg.distances.compiling import INDEX_TABLE, ROW, STRIPS, SWEEP, TABLE, driver, pointer

_TERMS_AT_ONCE = 2**25
_NAME, _CORE, _REACH, _SOURCE, _FRESH, _LOW, _EARLIEST = range(7)
"""The rows of ``state``. By slot: a row outside the tree, its core distance, the length and the
other end of its shortest link, and its distance to the newest row. By strip: the least reach, and
the earliest row that has it, or -1 until that is needed."""


def prim(values: Floats, sweep: Any, cores: Floats) -> tuple[Ints, Floats]:
    """The ends and lengths of the links, as they are added. No link is shorter than its cores.

    ``sweep`` is a compiled `Metric.sweep`, or None if ``values`` is the matrix of distances.
    """
    n = len(values)
    compared = values
    if sweep is None:
        compared = np.arange(n, dtype=np.float64)[:, None]
        sweep = pointer(_look_up, SWEEP, "matrix of distances")
    strips = lanes.to_strips(compared[1:])
    state = np.full((7, len(strips) * WIDTH), math.inf)
    state[_NAME, : n - 1], state[_CORE, : n - 1] = np.arange(1, n), cores[1:]
    state[_EARLIEST], state[_SOURCE] = -1, 0
    ends, lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    grow = driver(_grow, TABLE, ROW, STRIPS, TABLE, INDEX_TABLE, ROW, SWEEP, int64, int64)
    stride = max(1, _TERMS_AT_ONCE // compared.size)
    with progress_bar("Linking", n) as report:
        for first in range(0, n - 1, stride):
            stop_if_cancelled()
            last = min(first + stride, n - 1)
            grow(values, cores, strips, state, ends, lengths, sweep, first, last)
            report(last)
    return ends, lengths


def _look_up(distances: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        for lane in range(lanes.WIDTH):
            out[s * lanes.WIDTH + lane] = distances[int(strips[s, 0, lane])]


def _grow(
    values: Floats,
    cores: Floats,
    strips: Floats,
    state: Floats,
    ends: Ints,
    lengths: Floats,
    sweep: Any,
    first: int,
    last: int,
) -> None:
    """Add links ``first:last``. The rows outside the tree fill the first slots of ``strips``."""
    for step in range(first, last):
        newest, end = ends[step - 1, 1] if step else 0, len(lengths) - 1 - step
        sweep(values[newest], strips, 0, end // WIDTH + 1, state[_FRESH])
        slot = _nearest_slot(state, end // WIDTH + 1, newest, cores[newest])
        ends[step, 0], ends[step, 1] = int(state[_SOURCE, slot]), int(state[_NAME, slot])
        lengths[step] = state[_REACH, slot]
        for j in range(strips.shape[1]):
            strips[slot // WIDTH, j, slot % WIDTH] = strips[end // WIDTH, j, end % WIDTH]
        for part in range(_FRESH):
            state[part, slot], state[part, end] = state[part, end], math.inf
        _summarise(state, slot // WIDTH)
        _summarise(state, end // WIDTH)


@kernel(allocates=False)
def _nearest_slot(state: Floats, n_strips: int, newest: int, core: float) -> int:
    """Shorten the links that the newest row can, and find the row that joins next."""
    least, best = math.inf, 0
    for s in range(n_strips):
        at = s * WIDTH
        new, old = lanes.load(state, _FRESH, at), lanes.load(state, _REACH, at)
        if lanes.smallest(lanes.minimum(new - old, 0.0)) < 0:
            new = lanes.maximum(lanes.maximum(new, core), lanes.load(state, _CORE, at))
            source = lanes.if_less(new, old, newest, lanes.load(state, _SOURCE, at))
            lanes.store(source, state, _SOURCE, at)
            lanes.store(lanes.minimum(new, old), state, _REACH, at)
            _summarise(state, s)
        low = state[_LOW, s]
        if low < least or (low == least and _earliest(state, s) < _earliest(state, best)):
            least, best = low, s
    slot, name = best * WIDTH, _earliest(state, best)
    while state[_NAME, slot] != name:
        slot += 1
    return slot


@kernel(inline="always")
def _summarise(state: Floats, s: int) -> None:
    state[_LOW, s], state[_EARLIEST, s] = lanes.smallest(lanes.load(state, _REACH, s * WIDTH)), -1


@kernel(allocates=False)
def _earliest(state: Floats, s: int) -> float:
    if state[_EARLIEST, s] < 0:
        reach, names = lanes.load(state, _REACH, s * WIDTH), lanes.load(state, _NAME, s * WIDTH)
        state[_EARLIEST, s] = lanes.smallest(lanes.if_less(state[_LOW, s], reach, math.inf, names))
    return float(state[_EARLIEST, s])
