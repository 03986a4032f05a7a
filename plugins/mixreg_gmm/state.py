"""The arrays that EM's kernels exchange.

G is the number of Gaussian components; arrays of G + 1 end with the noise component. Matrices are
G x d x width: the width is d, or 1 for a diagonal model, which keeps diagonals only.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from mixreg.arrays import Floats
from mixreg.lanes import padded

EPSILON = 2.0**-52
TAU = 2.0**-26
MOST_PASSES = 10_000  # Of an inner iteration. Only a likelihood with no maximum needs more.

# What an M-step, or a run of EM, reports.
OK, UNFINISHED, SINGULAR, EMPTY = range(4)


class Block(NamedTuple):
    """Rows in the layout of `mixreg.lanes.to_strips`. Padding has weight 0."""

    strips: Floats
    weights: Floats
    """Those of the last strips. Any rows before them have weight 1."""
    known: Floats
    """The component that each row is held in, or -1 if it is free. Empty if all are free."""


class Mixture(NamedTuple):
    """Parameters, with what the E-step needs of them."""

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


def new_mixture(g: int, d: int, width: int) -> Mixture:
    """Identical standard normals, and no noise."""
    identity = _identities(g, d, width)
    log_heights = np.zeros(g + 1)
    log_heights[g] = -np.inf
    return Mixture(np.zeros(g + 1), np.zeros((g, d)), identity, identity.copy(), log_heights)


def new_moments(g: int, d: int, width: int) -> Moments:
    """Room for one pass over the rows."""
    return Moments(
        np.zeros((g, d)), np.zeros(g + 1), np.zeros((g, d)), np.zeros((g, d, width)), np.zeros(2)
    )


def new_memory(g: int, d: int, width: int) -> Memory:
    """A cold start: the coordinate axes, and spheres."""
    axes = _identities(g + 3, d, padded(width) if width == d else width)
    return Memory(axes, np.ones((g, d)), np.ones(g), np.zeros(3))


def _identities(count: int, d: int, width: int) -> Floats:
    matrices = np.zeros((count, d * width))
    matrices[:, :: width + 1 if width > 1 else 1] = 1.0
    return matrices.reshape(count, d, width)


VECTOR, MATRIX, STACK = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
BLOCK = types.NamedTuple((STACK, MATRIX, MATRIX), Block)
MIXTURE = types.NamedTuple((VECTOR, MATRIX, STACK, STACK, VECTOR), Mixture)
MOMENTS = types.NamedTuple((MATRIX, VECTOR, MATRIX, STACK, VECTOR), Moments)
MEMORY = types.NamedTuple((STACK, MATRIX, VECTOR, VECTOR), Memory)
STEP = types.NamedTuple((types.int64, types.float64, types.int64), Step)

SWEEP = types.none(BLOCK, MIXTURE, MOMENTS, STACK)
"""sweep(block, mixture, moments, results)"""
M_STEP = types.int64(STACK, VECTOR, STACK, MEMORY, STEP)
"""m_step(scatter, sizes, covariances, memory, step) fills ``covariances`` and returns OK or
SINGULAR; or it returns UNFINISHED, and is called again with the same arguments."""
