"""The arrays that EM's kernels exchange.

G is the number of Gaussian components; arrays of G + 1 end with the noise component. Matrices are
G x d x width: the width is d, or 1 for a diagonal model, which keeps diagonals only.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from mixreg.arrays import Floats
from mixreg.compute.lanes import padded

EPSILON = 2.0**-52
TAU = 2.0**-26
MOST_PASSES = 10_000  # Of an inner iteration. Only a likelihood with no maximum needs more.

# What an M-step, or a run of EM, reports.
OK, UNFINISHED, SINGULAR, EMPTY, NEEDS_E_STEP = range(5)
UNDER_WAY = (UNFINISHED, NEEDS_E_STEP)


class RowBlock(NamedTuple):
    """Rows in the layout of `mixreg.compute.lanes.to_strips`. Padding has weight 0."""

    strips: Floats
    weights: Floats
    """Those of the last strips. Any rows before them have weight 1."""
    known: Floats
    """The component that each row is held in, or -1 if it is free. Empty if all are free."""


class Parameters(NamedTuple):
    """A mixture, with what the E-step needs of them."""

    proportions: Floats
    means: Floats
    covariances: Floats
    whiteners: Floats
    """The inverse of each covariance's lower Cholesky factor."""
    log_heights: Floats
    """log(proportion × density at the mean)."""


class Moments(NamedTuple):
    """Sums over rows, weighted by posteriors. Centring near the means keeps them accurate."""

    centres: Floats
    sizes: Floats
    """Σ z"""
    sums: Floats
    """Σ z (x − centre)"""
    products: Floats
    """Σ z (x − centre)(x − centre)ᵀ, lower triangle."""
    scores: Floats
    """The log-likelihood, and Σ log max z."""


class Memory(NamedTuple):
    """Where an M-step's inner iterations stopped, so that the next can go on from there."""

    axes: Floats
    """Orthogonal matrices with axes in padded rows: one for each component, then three shared."""
    shapes: Floats
    volumes: Floats
    counters: Floats
    """Indexed by STEPS, OBJECTIVE and ROTATING."""


STEPS, OBJECTIVE, ROTATING = range(3)


class Step(NamedTuple):
    """The settings of an M-step."""

    variant: int
    tiny: float
    """A variance of at most this is singular. It is 0 in a stand-alone step."""
    patience: int
    """The passes after which a crawling inner iteration may change its method; 0 means never."""


def new_mixture(g: int, d: int, width: int, *count: int) -> Parameters:
    """Zeros, or a stack of ``count`` such."""
    vector, table, stack = (*count, g + 1), (*count, g, d), (*count, g, d, width)
    return Parameters(*map(np.zeros, (vector, table, stack, stack, vector)))


def new_moments(g: int, d: int, width: int, *count: int) -> Moments:
    """Room for one pass over the rows, or a stack of ``count`` such."""
    vector, table, stack = (*count, g + 1), (*count, g, d), (*count, g, d, width)
    return Moments(*map(np.zeros, (table, vector, table, stack, (*count, 2))))


def new_memory(g: int, d: int, width: int, count: int) -> Memory:
    """A stack of cold starts: the coordinate axes, and spheres."""
    room = padded(width) if width == d else width
    axes, shapes, volumes, counters = map(
        np.zeros, ((count, g + 3, d * room), (count, g, d), (count, g), (count, 3))
    )
    axes[:, :, :: room + 1 if room > 1 else 1] = shapes[:] = volumes[:] = 1.0
    return Memory(axes.reshape(count, g + 3, d, room), shapes, volumes, counters)


VECTOR, MATRIX, STACK = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
BLOCK = types.NamedTuple((STACK, MATRIX, MATRIX), RowBlock)
MIXTURE = types.NamedTuple((VECTOR, MATRIX, STACK, STACK, VECTOR), Parameters)
MOMENTS = types.NamedTuple((MATRIX, VECTOR, MATRIX, STACK, VECTOR), Moments)
MEMORY = types.NamedTuple((STACK, MATRIX, VECTOR, VECTOR), Memory)
STEP = types.NamedTuple((types.int64, types.float64, types.int64), Step)

SWEEP = types.none(BLOCK, MIXTURE, MOMENTS, STACK)
"""sweep(block, mixture, moments, results)"""
M_STEP = types.int64(STACK, VECTOR, STACK, MEMORY, STEP)
"""m_step(scatter, sizes, covariances, memory, step) fills ``covariances`` and returns OK or
SINGULAR; or it returns UNFINISHED, and is called again with the same arguments."""
