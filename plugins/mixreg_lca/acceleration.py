"""EM with squared extrapolation (SQUAREM, Varadhan and Roland 2008), for any step function."""

import math
from collections.abc import Callable

import numpy as np
from numba import types

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg_lca.patterns import Packed

STEPS_PER_CYCLE = 3

_VECTOR, _MATRIX, _INTEGERS = types.float64[::1], types.float64[:, ::1], types.int64[::1]
_PACKED = types.NamedTuple(
    (types.uint8[:, :, ::1], types.int64[:, ::1], _VECTOR, _MATRIX, types.int64), Packed
)
_STEP = types.FunctionType(types.float64(_PACKED, _INTEGERS, _VECTOR, _VECTOR, _MATRIX))


@kernel()
def normalise(counts: Floats, edges: Ints, fallback: Floats) -> None:
    """Scale each run between ``edges`` to sum to 1. An empty run takes ``fallback``'s values."""
    for run in range(len(edges) - 1):
        total = 0.0
        for p in range(edges[run], edges[run + 1]):
            total += counts[p]
        for p in range(edges[run], edges[run + 1]):
            counts[p] = counts[p] / total if total > 0 else fallback[p]


@kernel(
    types.void(_STEP, _PACKED, _INTEGERS, _INTEGERS, _MATRIX, _MATRIX, types.int64, types.float64)
)
def climb(
    step: Callable[[Packed, Ints, Floats, Floats, Floats], float],
    data: Packed,
    shape: Ints,
    edges: Ints,
    points: Floats,
    states: Floats,
    n_cycles: int,
    tol: float,
) -> None:
    """Move each of ``points`` uphill, for ``n_cycles`` or until a cycle gains at most ``tol``.

    A row of ``states`` holds the log-likelihood one step before the point, the last cycle's gain,
    the steps taken and the longest extrapolation allowed. The log-likelihood never falls.
    """
    size, no_rows = points.shape[1], np.empty((0, 0))
    once, twice, leap = np.empty(size), np.empty(size), np.empty(size)
    for run in range(len(points)):
        point = points[run]
        loglik, gain, n_steps, reach = (
            states[run, 0],
            states[run, 1],
            states[run, 2],
            states[run, 3],
        )
        for _ in range(n_cycles):
            if not gain > tol:
                break
            before = step(data, shape, point, once, no_rows)
            normalise(once, edges, point)
            after = step(data, shape, once, twice, no_rows)
            normalise(twice, edges, once)

            speed, bend = 0.0, 1e-300
            for p in range(size):
                speed += (once[p] - point[p]) ** 2
                bend += (twice[p] - 2 * once[p] + point[p]) ** 2
            length = min(max(1.0, math.sqrt(speed / bend)), reach)
            for p in range(size):
                slope, curve = once[p] - point[p], twice[p] - 2 * once[p] + point[p]
                leap[p] = point[p] + length * (2 * slope + length * curve)
                if p < edges[-1]:  # A probability that reached zero could never leave it.
                    leap[p] = max(leap[p], twice[p] / 100)
            normalise(leap, edges, twice)

            loglik = step(data, shape, leap, point, no_rows)
            if loglik >= after:
                normalise(point, edges, leap)
                reach = 4 * reach if length == reach else reach
            else:
                for p in range(size):
                    point[p] = twice[p]
                loglik, reach = after, max(1.0, length / 4)
            gain, n_steps = loglik - before, n_steps + STEPS_PER_CYCLE
        states[run, 0], states[run, 1], states[run, 2], states[run, 3] = (
            loglik,
            gain,
            n_steps,
            reach,
        )
