"""What R's three algorithms share, and the steps of Lloyd's and MacQueen's.

A *step* takes one start further by at most ``span`` visits to rows, and returns how many it made.
``progress`` says where the start stands. ``columns`` holds the centres transposed.
"""

from typing import TypeAlias

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg_kmeans.default.kernels import assign

STAGE, PLACE, N_ITER, N_MOVES, CLOCK, QUIET, QUIET_QUICK, QUICK_BEGAN = range(8)
"""The fields of ``progress``. The last four are Hartigan and Wong's."""
N_FIELDS = 8
ASSIGNING, PASSING, QUICK, CONVERGED, STOPPED, EMPTIED = range(6)
"""The stages. The last three end a start."""

Start: TypeAlias = tuple[Floats, Ints, Floats, Ints]
"""One start's centres, labels, sums of squares and ``progress``."""
Scratch: TypeAlias = tuple[Floats, Floats, Ints, Ints]
"""The sizes, ``columns``, a second cluster for each row, and two clock times for each cluster."""


@kernel()
def lloyd_step(
    values: Floats, start: Start, scratch: Scratch, max_iter: int, r_compat: bool, span: int
) -> int:
    """Assign every row, then move every centre. A cluster that empties stays empty."""
    centres, labels, withinss, progress = start
    sizes, _, nearest, _ = scratch
    first, last = next_span(progress, len(values), span)
    assign(values[first:last], centres, True, nearest[first:last])
    if last == len(values):
        moved = progress[N_ITER] == 1
        for i in range(len(values)):
            moved |= labels[i] != nearest[i]
            labels[i] = nearest[i]
        if moved:
            take_means(values, labels, centres, sizes)
        if _ends_after_pass(progress, moved, max_iter):
            _squares_by_row(values, labels, centres, withinss)
    return last - first


@kernel()
def macqueen_step(
    values: Floats, start: Start, scratch: Scratch, max_iter: int, r_compat: bool, span: int
) -> int:
    """Move each row to its nearest centre, and the two centres with it, at once."""
    centres, labels, withinss, progress = start
    sizes, columns, _, _ = scratch
    first, last = next_span(progress, len(values), span)
    if progress[STAGE] == ASSIGNING:
        assign(values[first:last], centres, True, labels[first:last])
        if last == len(values):
            all_filled = take_means(values, labels, centres, sizes)
            progress[STAGE] = PASSING if all_filled or r_compat else EMPTIED
            transpose(centres, columns)
        return last - first
    distances = np.empty(columns.shape[1])
    for i in range(np.uint64(first), np.uint64(last)):
        measure(values, i, columns, distances)
        old, new = np.uint64(labels[i]), np.uint64(least(distances, len(sizes)))
        if new != old:
            labels[i] = new
            sizes[old] -= 1
            sizes[new] += 1
            for j in range(values.shape[1]):
                centres[old, j] += (centres[old, j] - values[i, j]) / sizes[old]
                centres[new, j] += (values[i, j] - centres[new, j]) / sizes[new]
                columns[j, old], columns[j, new] = centres[old, j], centres[new, j]
            progress[N_MOVES] += 1
    if last == len(values):
        if _ends_after_pass(progress, progress[N_MOVES] > 0, max_iter):
            _squares_by_row(values, labels, centres, withinss)
        progress[N_MOVES] = 0
    return last - first


@kernel(inline="always")
def next_span(progress: Ints, n_visits: int, span: int) -> tuple[int, int]:
    """The next visits of a stage. After the last, the place is 0 again."""
    first = progress[PLACE]
    last = min(first + span, n_visits)
    progress[PLACE] = last if last < n_visits else 0
    return first, last


@kernel(inline="always")
def _ends_after_pass(progress: Ints, moved: bool, max_iter: int) -> bool:
    progress[N_ITER] += moved
    progress[STAGE] = (
        CONVERGED if not moved else STOPPED if progress[N_ITER] > max_iter else PASSING
    )
    return bool(progress[STAGE] != PASSING)


@kernel()
def take_means(values: Floats, labels: Ints, centres: Floats, sizes: Floats) -> bool:
    """Set each cluster's mean (NaN if it is empty) and size. Return whether all have rows."""
    k, d = centres.shape
    for c in range(k):
        sizes[c] = 0
        for j in range(d):
            centres[c, j] = 0
    for i in range(len(values)):
        home = np.uint64(labels[i])
        sizes[home] += 1
        for j in range(d):
            centres[home, j] += values[i, j]
    all_filled = True
    for c in range(k):
        all_filled &= sizes[c] > 0
        for j in range(d):
            centres[c, j] /= sizes[c]
    return all_filled


@kernel()
def _squares_by_row(values: Floats, labels: Ints, centres: Floats, withinss: Floats) -> None:
    """Each cluster's sum of squares, in the order of R's Lloyd and MacQueen."""
    for i in range(len(values)):
        home = np.uint64(labels[i])
        total = withinss[home]
        for j in range(values.shape[1]):
            total += square(values[i, j] - centres[home, j])
        withinss[home] = total


@kernel(inline="always")
def square(x: float) -> float:
    return x * x


@kernel(inline="always")
def transpose(centres: Floats, columns: Floats) -> None:
    for c in range(len(centres)):
        for j in range(len(columns)):
            columns[j, c] = centres[c, j]


@kernel(inline="always")
def measure(values: Floats, i: int, columns: Floats, distances: Floats) -> None:
    """The squared distances from row i to every centre."""
    for c in range(0, len(distances), lanes.SHORT):
        squares = lanes.full_short(0.0)
        for j in range(values.shape[1]):
            difference = values[i, j] - lanes.load_short(columns, j, c)
            squares += difference * difference
        lanes.store(squares, distances, c)


@kernel(inline="always")
def least(distances: Floats, k: int) -> int:
    """The first place of the least among k."""
    low, nearest = np.inf, 0
    for c in range(k):
        if distances[c] < low:
            low, nearest = distances[c], c
    return nearest
