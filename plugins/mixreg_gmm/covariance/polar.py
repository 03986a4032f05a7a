"""The orthogonal matrix nearest to M, for a sequence of small matrices that change little.

With a basis V that served for the last one, the columns of B = M V are almost orthogonal, with
lengths σ. The polar factor is X Vᵀ, where X = B Z has orthonormal columns and Z is symmetric.
Newton's method finds X from Z = diag(1 / σ), with BᵀB taken as diagonal in the derivative:

    X ← X + B (S ∘ (I − XᵀX)),    Sᵢⱼ = 1 / (σᵢ + σⱼ).

Each step multiplies the error by about the cosines between B's columns. Once those have grown,
plane rotations bring V up to date.
"""

import math

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.lanes import SHORT, fma, full_short, if_less, load_short, store
from mixreg_gmm.kernels.matrices import (
    MOST_SWEEPS,
    NULL,
    dot,
    inlined_kernel,
    multiply,
    small_kernel,
    transpose,
    turn_pairs,
)

# The padded matrices of the workspace. The caller fills in the first, and may use those from SPARE.
IDENTITY, _B, _X, _S, _CHANGE, _LENGTHS, SPARE = range(7)
_STALE = 3e-2  # The size of the cosines at which rotations cost less than further steps.
_ERROR = 1e-11  # A bound that steps seldom come near: BIC moves in its 13th digit.


@small_kernel
def polar(matrix: Floats, rows: Floats, columns: Floats, factor: Floats, work: Floats) -> None:
    """Set ``factor`` to the polar factor of ``matrix``, or to I if that is 0.

    ``columns`` is V and ``rows`` is Vᵀ. They are kept for the next call.
    """
    b, x, change, lengths = work[_B], work[_X], work[_CHANGE], work[_LENGTHS, 0]
    for _ in range(MOST_SWEEPS):
        multiply(matrix, columns, b, False)
        longest = _measure_columns(b, lengths)
        for c in range(0, len(lengths), SHORT):
            sigma = load_short(lengths, c)
            scale = if_less(0.0, sigma, 1.0 / sigma, 0.0)
            for a in range(len(b)):
                store(load_short(b, a, c) * scale, x, a, c)
                least = lanes.minimum(sigma, lengths[a])
                store(if_less(0.0, least, 1.0 / (sigma + lengths[a]), 0.0), work, _S, a, c)
        previous, error = 1.0, _prepare_step(work)
        if not error > _STALE**2:
            break
        transpose(b, change)
        turn_pairs(change, rows, work[_S, 0])
        transpose(rows, columns)
    for _ in range(MOST_SWEEPS):
        multiply(b, change, x, True)
        if not error * (error / previous) > _ERROR**2:
            break
        previous, error = error, _prepare_step(work)
    for p in range(len(b)):
        if not lengths[p]:
            _complete(x, p)
    multiply(x if longest else columns, rows, factor, False)


@inlined_kernel
def _measure_columns(matrix: Floats, lengths: Floats) -> float:
    """Set their ``lengths``, with 0 for one that is null beside the longest, and return that."""
    longest = 0.0
    for c in range(0, len(lengths), SHORT):
        squares = full_short(0.0)
        for a in range(len(matrix)):
            squares = fma(load_short(matrix, a, c), load_short(matrix, a, c), squares)
        store(lanes.sqrt(squares), lengths, c)
        longest = max(longest, -lanes.smallest(0.0 - load_short(lengths, c)))
    for c in range(0, len(lengths), SHORT):
        length = load_short(lengths, c)
        store(length * if_less(2.0 * NULL * longest, length, 1.0, 0.0), lengths, c)
    return longest


@inlined_kernel
def _prepare_step(work: Floats) -> float:
    """Set the change to S ∘ (I − XᵀX), and return ‖I − XᵀX‖² outside null columns."""
    _, d, room = work.shape
    multiply(work[_X].T, work[_X], work[_CHANGE], False)
    squares = full_short(0.0)
    for c in range(0, room, SHORT):
        for a in range(d):
            shortfall = load_short(work, IDENTITY, a, c) - load_short(work, _CHANGE, a, c)
            weight = load_short(work, _S, a, c)
            store(shortfall * weight, work, _CHANGE, a, c)
            squares = fma(if_less(0.0, weight, shortfall, 0.0), shortfall, squares)
    return lanes.total(squares)


@small_kernel
def _complete(x: Floats, p: int) -> None:
    """Make the zero column p a unit vector orthogonal to the others, which are orthonormal."""
    freest, most_room = 0, 0.0
    for a in range(len(x)):
        room = 1.0 - dot(x, a, a)
        if room > most_room:
            freest, most_room = a, room
    scale = 1.0 / math.sqrt(most_room)
    for a in range(len(x)):
        if a != freest:
            x[a, p] = -dot(x, a, freest) * scale
    x[freest, p] = most_room * scale
