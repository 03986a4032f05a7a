"""The packed models' compiled `Model.advance`: a few EM steps, then L-BFGS.

It moves in the roots u of the probabilities. There a probability of 0 is an ordinary maximum, and
the complete-data curvature is 4N for a set of probabilities with expected count N, which scales
the steps as EM's are scaled. Where EM crawls, this needs a fraction of the passes over the data.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import Pointer, kernel, pointer_type
from mixreg.mixture.layout import LEAST
from mixreg.mixture.starts import GAIN, LOGLIK, STEPS, Runs
from mixreg_lca.patterns import Packed

EM_STEPS = 4
MEMORY = 10
"""Places for past moves. One is kept free for the move that is being judged."""
_LONGEST_MOVE, _WILD_MOVE = 0.3, 100
_ROUNDING = 1e-14

# The rest of a run's state. A step length of 0 makes the next step EM's.
_PAIRS, _LENGTH, _BACKTRACKS = range(3, 6)
# The rows of its workspace. Last come the pairs: moves s, and falls y in the gradient along them.
_ROOT, _GRADIENT, _PRECONDITIONER, _BY_EM, _DIRECTION, _TRIAL, _S = range(7)
_Y = _S + MEMORY

_VECTOR, _MATRIX, _INTEGERS = types.float64[::1], types.float64[:, ::1], types.int64[::1]
_PACKED = types.NamedTuple(
    (types.uint8[:, :, ::1], types.int64[:, ::1], _VECTOR, _MATRIX, types.int64), Packed
)
_STEP = types.float64(_PACKED, _INTEGERS, _VECTOR, _VECTOR, _MATRIX)


@cache
def pointer_to(step: Any) -> Pointer:
    """A step kernel for `climb`, looked up once."""
    return Pointer(step, _STEP)


def new_runs(starts: Floats, edges: Ints) -> Runs:
    """Runs that begin at ``starts``, each with its workspace."""
    count, size = starts.shape
    spaces = np.zeros((count, _Y + MEMORY, -(-size // lanes.WIDTH) * lanes.WIDTH))
    spaces[:, _BY_EM, :size] = starts
    spaces[:, _BY_EM, : edges[-1]] **= 0.5
    return Runs.begin(starts, spaces, _BACKTRACKS + 1)


@kernel()
def _dot(space: Floats, first: int, second: int) -> float:
    total = lanes.full(0.0)
    for p in range(0, space.shape[1], lanes.WIDTH):
        total = lanes.fma(lanes.load(space, first, p), lanes.load(space, second, p), total)
    return lanes.total(total)


@kernel()
def _axpy(space: Floats, target: int, base: int, factor: float, added: int) -> None:
    """Row ``target`` becomes row ``base`` plus ``factor`` times row ``added``."""
    for p in range(0, space.shape[1], lanes.WIDTH):
        value = lanes.fma(lanes.load(space, added, p), factor, lanes.load(space, base, p))
        lanes.store(value, space, target, p)


@kernel()
def _normalise_roots(roots: Floats, edges: Ints, point: Floats) -> None:
    """Scale each set of ``roots`` to length 1, and write the parameters that they stand for."""
    for run in range(len(edges) - 1):
        total = 0.0
        for p in range(edges[run], edges[run + 1]):
            total += roots[p] ** 2
        factor = 1 / math.sqrt(total)
        for p in range(edges[run], edges[run + 1]):
            roots[p] *= factor
            point[p] = max(roots[p] ** 2, LEAST)
    for p in range(edges[-1], len(point)):
        point[p] = roots[p]


@kernel()
def _linearise(space: Floats, edges: Ints, point: Floats, counts: Floats, weight: float) -> None:
    """From the E-step at the root: the gradient, the preconditioner, and where EM would go."""
    for run in range(len(edges) - 1):
        total = 0.0
        for p in range(edges[run], edges[run + 1]):
            total += counts[p]
        scale = 1 / (4 * total + 1e-12 * weight)
        for p in range(edges[run], edges[run + 1]):
            space[_GRADIENT, p] = 2 * (counts[p] / point[p] - total) * space[_ROOT, p]
            space[_PRECONDITIONER, p] = scale
            space[_BY_EM, p] = math.sqrt(counts[p] / total) if total > 0 else space[_ROOT, p]
    # On a whitened design the curvature is at most half the weight (Böhning 1992).
    for p in range(edges[-1], len(point)):
        space[_GRADIENT, p], space[_PRECONDITIONER, p] = counts[p], 2 / weight
        space[_BY_EM, p] = point[p] + 2 * counts[p] / weight


@kernel()
def _two_loop_recursion(space: Floats, n_pairs: int, scratch: Floats) -> None:
    """The direction, by the two loops of L-BFGS over the remembered pairs."""
    n_kept, newest, factor = min(n_pairs, MEMORY - 1), (n_pairs - 1) % MEMORY, 1.0
    _axpy(space, _DIRECTION, _GRADIENT, 0.0, _GRADIENT)
    for age in range(n_kept):
        pair = (n_pairs - 1 - age) % MEMORY
        scratch[0, age] = _dot(space, _S + pair, _Y + pair)
        scratch[1, age] = _dot(space, _S + pair, _DIRECTION) / scratch[0, age]
        _axpy(space, _DIRECTION, _DIRECTION, -scratch[1, age], _Y + pair)
    if n_kept:
        for p in range(space.shape[1]):
            space[_TRIAL, p] = space[_PRECONDITIONER, p] * space[_Y + newest, p]
        factor = scratch[0, 0] / _dot(space, _TRIAL, _Y + newest)
    for p in range(space.shape[1]):
        space[_DIRECTION, p] *= factor * space[_PRECONDITIONER, p]
    for age in range(n_kept - 1, -1, -1):
        pair = (n_pairs - 1 - age) % MEMORY
        excess = _dot(space, _Y + pair, _DIRECTION) / scratch[0, age]
        _axpy(space, _DIRECTION, _DIRECTION, scratch[1, age] - excess, _S + pair)


@kernel(
    types.void(
        pointer_type(_STEP),
        *(_PACKED, _INTEGERS, _INTEGERS, _MATRIX, _MATRIX, types.float64[:, :, ::1]),
        *(types.int64, types.float64),
    )
)
def climb(
    step: Callable[[Packed, Ints, Floats, Floats, Floats], float],
    data: Packed,
    shape: Ints,
    edges: Ints,
    points: Floats,
    states: Floats,
    spaces: Floats,
    most_steps: int,
    tol: float,
) -> None:
    """Go on with each run until it has taken ``most_steps`` or promises no more than ``tol``.

    ``points`` receives the best parameters so far. The log-likelihood never falls.
    """
    size, weight = points.shape[1], 0.0
    for each in data.weights:
        weight += each
    trial, counts, scratch = np.empty(size), np.empty(size), np.empty((2, MEMORY))
    no_rows = np.empty((0, 0))
    for run in range(len(points)):
        state, space = states[run], spaces[run]
        while state[GAIN] > tol and state[STEPS] < most_steps:
            by_em = state[_LENGTH] == 0
            _axpy(space, _TRIAL, _BY_EM if by_em else _ROOT, state[_LENGTH], _DIRECTION)
            _normalise_roots(space[_TRIAL], edges, trial)
            loglik = step(data, shape, trial, counts, no_rows)
            gain = loglik - state[LOGLIK]
            state[STEPS] += 1
            if not gain >= -_ROUNDING * abs(loglik):
                state[_LENGTH] /= 4
                state[_BACKTRACKS] += 1
                if by_em:
                    state[GAIN] = gain
                elif state[_BACKTRACKS] == 4:
                    state[_LENGTH] = state[_PAIRS] = 0
                continue

            pair = int(state[_PAIRS]) % MEMORY
            for p in range(size):
                space[_S + pair, p] = space[_TRIAL, p] - space[_ROOT, p]
                space[_Y + pair, p] = space[_GRADIENT, p]
                space[_ROOT, p], points[run, p] = space[_TRIAL, p], trial[p]
            _linearise(space, edges, trial, counts, weight)
            state[LOGLIK], state[_BACKTRACKS] = loglik, 0
            if state[STEPS] < EM_STEPS:
                continue
            _axpy(space, _Y + pair, _Y + pair, -1.0, _GRADIENT)
            # A move along which the likelihood curved upwards says nothing of the maximum.
            concave = not by_em and _dot(space, _S + pair, _Y + pair) > 0
            if concave:
                state[_PAIRS] += 1
            _two_loop_recursion(space, int(state[_PAIRS]), scratch)
            longest = _LONGEST_MOVE
            for p in range(size):
                longest = max(longest, abs(space[_DIRECTION, p]) / (1 if p < edges[-1] else 10))
            state[_LENGTH] = _LONGEST_MOVE / longest
            state[GAIN] = _dot(space, _GRADIENT, _DIRECTION)
            # A nearly empty class's own probabilities can ask for so long a move that, cut to
            # size, it leaves all the others standing. EM moves them all.
            if longest > _WILD_MOVE:
                state[_LENGTH] = state[_PAIRS] = 0
