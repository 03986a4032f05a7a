"""Algorithm AS 136: optimal passes that try every cluster, and quick stages that try one.

In ``progress``, `CLOCK` counts all visits, and `QUIET` and `QUIET_QUICK` those of each kind of
stage since the last transfer.
"""

from typing import TypeAlias

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg_kmeans.classic.steps import (
    ASSIGNING,
    CLOCK,
    CONVERGED,
    EMPTIED,
    N_ITER,
    PASSING,
    PLACE,
    QUICK,
    QUICK_BEGAN,
    QUIET,
    QUIET_QUICK,
    STAGE,
    STOPPED,
    Scratch,
    Start,
    least,
    measure,
    next_span,
    square,
    take_means,
    transpose,
)

_MOST_QUICK_SWEEPS = 50
_State: TypeAlias = tuple[Ints, Ints, Floats, Floats, Ints, Ints]
"""Each row's cluster and its rival; each cluster's centre, size and last change; ``progress``."""


@kernel()
def hartigan_wong_step(
    values: Floats, start: Start, scratch: Scratch, max_iter: int, r_compat: bool, span: int
) -> int:
    """A step in the sense of `mixreg_kmeans.classic.steps`."""
    centres, homes, withinss, progress = start
    sizes, columns, rivals, times = scratch
    changed_at, live_until = times[0], times[1]
    state = homes, rivals, centres, sizes, changed_at, progress
    n, k, stage = len(values), len(centres), progress[STAGE]
    first, last = next_span(progress, _MOST_QUICK_SWEEPS * n - 1 if stage == QUICK else n, span)
    if first == 0 and stage != QUICK:
        transpose(centres, columns)

    if stage == ASSIGNING:
        _two_nearest(values, first, last, columns, k, homes, rivals)
        if last == n:
            progress[STAGE] = PASSING if take_means(values, homes, centres, sizes) else EMPTIED
            for c in range(k):
                changed_at[c], live_until[c], withinss[c] = -n, n, np.inf
    elif stage == PASSING:
        _optimal_pass(values, state, columns, live_until, first, last)
        if progress[QUIET] == n:
            progress[STAGE] = CONVERGED
        elif last == n:
            progress[STAGE] = QUICK
            progress[QUICK_BEGAN], progress[QUIET_QUICK] = progress[CLOCK], 0
    else:
        last = _quick_stage(values, state, first, last)
        finished = progress[QUIET_QUICK] == n
        if finished or progress[PLACE] == 0:
            for c in range(k):
                if changed_at[c] > progress[QUICK_BEGAN]:
                    live_until[c] = (progress[N_ITER] + 1) * n
            # Rounding can send a tied row back and forth for ever, which R reports as a failure.
            if (finished and k == 2) or (
                not r_compat and _tally(values, homes, np.empty_like(centres), withinss) <= 0
            ):
                progress[STAGE] = CONVERGED
            elif r_compat and not finished:
                progress[STAGE] = STOPPED
            else:
                progress[N_ITER], progress[PLACE] = progress[N_ITER] + 1, 0
                progress[STAGE] = STOPPED if progress[N_ITER] > max_iter else PASSING
    if progress[STAGE] == CONVERGED or progress[STAGE] == STOPPED:
        _tally(values, homes, centres, withinss)
    return last - first


@kernel()
def _tally(values: Floats, homes: Ints, means: Floats, withinss: Floats) -> float:
    """Set the means and the sums of squares, in R's order. Return how far those fell in all."""
    squares, fall = np.empty(len(means)), 0.0
    take_means(values, homes, means, squares)
    for c in range(len(means)):
        squares[c] = 0
    for j in range(values.shape[1]):
        for i in range(len(values)):
            home = np.uint64(homes[i])
            squares[home] += square(values[i, j] - means[home, j])
    for c in range(len(means)):
        fall += withinss[c] - squares[c]
        withinss[c] = squares[c]
    return fall


@kernel()
def _two_nearest(
    values: Floats, first: int, last: int, columns: Floats, k: int, homes: Ints, rivals: Ints
) -> None:
    """Each row's nearest and second nearest centre."""
    distances = np.empty(columns.shape[1])
    for i in range(first, last):
        measure(values, i, columns, distances)
        homes[i] = least(distances, k)
        distances[homes[i]] = np.inf
        rivals[i] = least(distances, k)


@kernel(inline="always")
def _transfer(values: Floats, i: int, old: int, new: int, centres: Floats, sizes: Floats) -> None:
    for j in range(values.shape[1]):
        centres[old, j] = (centres[old, j] * sizes[old] - values[i, j]) / (sizes[old] - 1)
        centres[new, j] = (centres[new, j] * sizes[new] + values[i, j]) / (sizes[new] + 1)
    sizes[old] -= 1
    sizes[new] += 1


@kernel()
def _optimal_pass(
    values: Floats, state: _State, columns: Floats, live_until: Ints, first: int, last: int
) -> None:
    """Offer rows ``first`` to ``last`` to every live cluster: one that changed lately.

    ``live_until`` counts the visits of optimal passes only.
    """
    homes, rivals, centres, sizes, changed_at, progress = state
    (n, d), k = values.shape, len(sizes)
    visits_before = (progress[N_ITER] - 1) * n
    distances, growth = np.empty(columns.shape[1]), np.empty(k)
    for c in range(k):
        growth[c] = sizes[c] / (sizes[c] + 1)
    for i in range(first, last):
        if progress[QUIET] == n:
            return
        progress[CLOCK] += 1
        progress[QUIET] += 1
        home, rival, visit = homes[i], rivals[i], visits_before + i
        if sizes[home] == 1:
            continue
        measure(values, i, columns, distances)
        target, cost = rival, distances[rival] * growth[rival]
        distances[rival] = np.inf
        saving = distances[home] * (sizes[home] / (sizes[home] - 1))
        distances[home] = np.inf
        for c in range(k):
            if distances[c] < cost / growth[c] and visit < max(live_until[home], live_until[c]):
                target, cost = c, distances[c] * growth[c]
        rivals[i] = target
        if cost < saving:
            _transfer(values, i, home, target, centres, sizes)
            homes[i], rivals[i] = target, home
            progress[QUIET] = 0
            for c in (home, target):
                changed_at[c], live_until[c] = progress[CLOCK], visit + n
                growth[c] = sizes[c] / (sizes[c] + 1)
                for j in range(d):
                    columns[j, c] = centres[c, j]


@kernel()
def _quick_stage(values: Floats, state: _State, first: int, last: int) -> int:
    """Visits ``first`` to ``last`` of a cycle through the rows, offering each to its rival.

    Returns how far it got: it ends when a whole cycle has moved nothing.
    """
    homes, rivals, centres, sizes, changed_at, progress = state
    (n, d), k = values.shape, len(sizes)
    clock, quiet, visit = progress[CLOCK], progress[QUIET_QUICK], first
    growth, shrinkage = np.empty(k), np.empty(k)
    for c in range(k):
        growth[c], shrinkage[c] = sizes[c] / (sizes[c] + 1), sizes[c] / (sizes[c] - 1)
    while visit < last and quiet < n:
        row = visit % n
        for i in range(np.uint64(row), np.uint64(row + min(last - visit, n - row, n - quiet))):
            clock, quiet, visit = clock + 1, quiet + 1, visit + 1
            home, rival = np.uint64(homes[i]), np.uint64(rivals[i])
            if clock - max(changed_at[home], changed_at[rival]) >= n:
                continue
            to_home = to_rival = 0.0
            for j in range(d):
                to_home += square(values[i, j] - centres[home, j])
                to_rival += square(values[i, j] - centres[rival, j])
            if to_rival < to_home * shrinkage[home] / growth[rival] and sizes[home] > 1:
                _transfer(values, i, homes[i], rivals[i], centres, sizes)
                homes[i], rivals[i] = rival, home
                for c in (homes[i], rivals[i]):
                    changed_at[c] = clock
                    growth[c], shrinkage[c] = sizes[c] / (sizes[c] + 1), sizes[c] / (sizes[c] - 1)
                quiet = progress[QUIET] = 0
    progress[CLOCK], progress[QUIET_QUICK] = clock, quiet
    return visit
