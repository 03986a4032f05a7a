"""The default algorithm: Lloyd's passes over all rows, and Hartigan's moves on the frontier.

Between passes, the few rows near a boundary move one at a time until they settle, which does
the work of many passes. The loop sees the data only through a function that makes a pass.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.errors import InputError
from mixreg_kmeans.default.kernels import pass_over_strips
from mixreg_kmeans.default.passes import LloydPass, WeightedRows
from mixreg_kmeans.runs import STEPS_PER_CALL, Run, span_length

_ROUNDING = 1e-11
"""A relative change below this is no change."""
_MOST_SWEEPS = 50
_MOST_IDLE_PASSES = 3
_GOING, _CONVERGED, _STOPPED, _OVERFLOWED, _UNDERFLOWED = range(5)
_REFUSALS = {
    _OVERFLOWED: "The sum of squares overflows. Scale the columns or the weights down.",
    _UNDERFLOWED: "The rows differ by too little for their squared distances to be above zero. "
    "Multiply the columns by a large number, or ask for fewer clusters.",
}

_State: TypeAlias = tuple[Floats, Floats, Floats, Floats, Ints]
"""The centres of a pass; the means, sizes and sums of squares; the passes, and the idle ones."""


def lloyd_hartigan(
    lloyd_pass: Callable[[Floats, Floats], LloydPass] | WeightedRows,
    start: Floats,
    total_weight: float,
    max_iter: int,
    single_moves: bool = True,
) -> tuple[Run, Floats]:
    """Improve ``start`` until nothing moves. Without ``single_moves`` this is Lloyd's algorithm.

    Also returns the centres of the last pass: each row's cluster is the nearest of those.
    `WeightedRows` of one block can be given as they are, and many passes then share a kernel call.
    """
    centres, means, counts = start.copy(), np.empty_like(start), np.zeros(2, np.int64)
    sizes, withinss = np.full(len(start), total_weight), np.full(len(start), np.inf)
    state = centres, means, sizes, withinss, counts
    settings = min(max_iter, 2**62), single_moves
    outcome = _GOING
    while outcome == _GOING:
        stop_if_cancelled()
        if isinstance(lloyd_pass, WeightedRows):
            n_passes = span_length(8 * lloyd_pass.strips.size * len(start))
            outcome = _passes(*lloyd_pass, lloyd_pass.frontier_size(), n_passes, state, *settings)
        else:
            outcome = _step(*lloyd_pass(centres, sizes), state, *settings)
    if outcome in _REFUSALS:
        raise InputError(_REFUSALS[outcome])
    return Run(start, means, withinss, int(counts[0]), outcome == _CONVERGED), centres


@kernel()
def _passes(
    strips: Floats,
    weights: Floats,
    plain: Floats,
    n_frontier: int,
    n_passes: int,
    state: _State,
    max_iter: int,
    single_moves: bool,
) -> int:
    for _ in range(n_passes):
        found = pass_over_strips(strips, weights, plain, state[0], state[2], n_frontier)
        outcome = _step(*found, state, max_iter, single_moves)
        if outcome != _GOING:
            return outcome
    return _GOING


@kernel()
def _step(
    tally: Floats,
    farthest: Floats,
    frontier: Floats,
    pairs: Ints,
    state: _State,
    max_iter: int,
    single_moves: bool,
) -> int:
    """From a `LloydPass`'s fields, set the centres of the next pass, or say why there is none."""
    centres, means, sizes, withinss, counts = state
    (k, d), total, empty = centres.shape, 0.0, -1
    for c in range(k - 1, -1, -1):
        empty = c if tally[c, d] == 0 else empty
        for j in range(d + 2):
            total += tally[c, j]
    if not math.isfinite(total):
        return _OVERFLOWED
    if empty >= 0:
        for j in range(d):
            centres[empty, j] = farthest[j]
        return _GOING if farthest[d] > 0 else _UNDERFLOWED

    settled, improved = _take_means(tally, centres, means, sizes, withinss)
    moved, n_moves = means.copy(), 0
    if single_moves:
        sweeps = max(1, min(_MOST_SWEEPS, STEPS_PER_CALL // (frontier.size + 1)))
        n_moves = _move_rows(frontier, pairs, moved, sizes, sweeps)
    # Far from the origin, rounding can send a tied row back and forth for ever.
    counts[0], counts[1] = counts[0] + 1, 0 if improved else counts[1] + 1
    if (settled and n_moves == 0) or counts[1] == _MOST_IDLE_PASSES:
        return _CONVERGED
    if counts[0] == max_iter:
        return _STOPPED
    for c in range(k):
        for j in range(d):
            centres[c, j] = moved[c, j]
    return _GOING


@kernel(inline="always")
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
