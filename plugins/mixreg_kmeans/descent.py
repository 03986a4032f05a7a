"""The default algorithm: Lloyd's passes over all rows, and Hartigan's moves on the frontier.

Between passes, the few rows near a boundary move one at a time until they settle, which does
the work of many passes. The loop sees the data only through a function that surveys them.
"""

import math
from collections.abc import Callable

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.errors import InputError
from mixreg.parallel import stop_if_cancelled
from mixreg_kmeans.rows import Survey
from mixreg_kmeans.runs import Run, span_length

_ROUNDING = 1e-11
"""A relative change below this is no change."""
_MOST_SWEEPS = 50
_MOST_IDLE_PASSES = 3


def descend(
    survey: Callable[[Floats, Floats], Survey],
    start: Floats,
    total_weight: float,
    max_iter: int,
    single_moves: bool = True,
) -> tuple[Run, Floats]:
    """Improve ``start`` until nothing moves. Without ``single_moves`` this is Lloyd's algorithm.

    Also returns the centres of the last pass: each row's cluster is the nearest of those.
    """
    centres, sizes = start.copy(), np.full(len(start), total_weight)
    withinss = np.full(len(start), np.inf)
    n_iter = n_idle = 0
    while True:
        stop_if_cancelled()
        found = survey(centres, sizes)
        if not math.isfinite(found.tally.sum()):
            raise InputError("The sum of squares overflows. Scale the columns or the weights down.")
        if not found.tally[:, -2].all():
            _refill_a_cluster(centres, found)
            continue
        n_iter += 1
        means = np.empty_like(centres)
        settled, improved = _take_means(found.tally, centres, means, sizes, withinss)
        moved, n_moves = means.copy(), 0
        if single_moves:
            sweeps = min(_MOST_SWEEPS, span_length(found.frontier.size + 1))
            n_moves = _move_rows(found.frontier, found.pairs, moved, sizes, sweeps)
        # Far from the origin, rounding can send a tied row back and forth for ever.
        n_idle = 0 if improved else n_idle + 1
        converged = (settled and n_moves == 0) or n_idle == _MOST_IDLE_PASSES
        if converged or n_iter == max_iter:
            return Run(start, means, withinss, n_iter, converged), centres
        centres = moved


def _refill_a_cluster(centres: Floats, found: Survey) -> None:
    if found.farthest[-1] == 0:
        raise InputError(
            "The rows differ by too little for their squared distances to be above zero. "
            "Multiply the columns by a large number, or ask for fewer clusters."
        )
    centres[found.tally[:, -2].argmin()] = found.farthest[:-1]


@kernel()
def _take_means(
    tally: Floats, centres: Floats, means: Floats, sizes: Floats, withinss: Floats
) -> tuple[bool, bool]:
    """Set ``means``, ``sizes`` and ``withinss``.

    Returns whether the pass was given these means and sizes, and whether the sum of squares fell.
    """
    k, d = centres.shape
    settled, fall = True, 0.0
    for c in range(k):
        size, squares, shift = tally[c, d], tally[c, d + 1], 0.0
        for j in range(d):
            means[c, j] = centres[c, j] + tally[c, j] / size
            shift += size * (means[c, j] - centres[c, j]) ** 2
        if shift > _ROUNDING * _ROUNDING * squares or abs(size - sizes[c]) > _ROUNDING * size:
            settled = False
        squares = squares - shift if squares > shift else 0.0
        fall += withinss[c] - squares
        sizes[c], withinss[c] = size, squares
    return settled, fall > 0


@kernel(fastmath={"reassoc"})
def _move_rows(
    frontier: Floats, pairs: Ints, centres: Floats, sizes: Floats, most_sweeps: int
) -> int:
    """Move each row to the other cluster of its pair whenever that lowers the sum of squares."""
    n, d = len(frontier), centres.shape[1]
    changed_at = np.zeros(len(centres), np.int64)
    clock = n_moves = 0
    for sweep in range(most_sweeps):
        n_before = n_moves
        for i in range(n):
            clock += 1
            home, rival = np.uint64(pairs[i, 0]), np.uint64(pairs[i, 1])
            if changed_at[home] < clock - n and changed_at[rival] < clock - n:
                continue
            to_home = to_rival = 0.0
            for j in range(d):
                to_home += (frontier[i, j] - centres[home, j]) ** 2
                to_rival += (frontier[i, j] - centres[rival, j]) ** 2
            w = frontier[i, d]
            left, joined = sizes[home] - w, sizes[rival] + w
            cost, saving = to_rival * (sizes[rival] / joined), to_home * (sizes[home] / left)
            if cost < saving * (1 - _ROUNDING) and left > _ROUNDING * w:
                for j in range(d):
                    centres[home, j] -= (frontier[i, j] - centres[home, j]) * (w / left)
                    centres[rival, j] += (frontier[i, j] - centres[rival, j]) * (w / joined)
                sizes[home], sizes[rival] = left, joined
                pairs[i, 0], pairs[i, 1] = rival, home
                changed_at[home] = changed_at[rival] = clock
                n_moves += 1
        # Once the moves dwindle, a pass that renews the frontier gains more than another sweep.
        if n_moves - n_before <= 0.2 * n_moves / (sweep + 1):
            break
    return n_moves
