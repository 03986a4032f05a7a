"""The M-steps of the models without shared axes, with mclust's tests for a singular result.

All have the signature `mixreg_gmm.state.M_STEP`. Bounds of τ = √ε, unlike those of ``tiny``, hold
in a stand-alone step too.
"""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.compiled import kernel
from mixreg_gmm.covariance.models import (
    ALL_EQUAL,
    EQUAL_SHAPE,
    EQUAL_SPHERES,
    EQUAL_VOLUME,
    FREE_SPHERES,
)
from mixreg_gmm.covariance.volumes import both_equal, both_vary, check, equal_shape, equal_volume
from mixreg_gmm.kernels.matrices import (
    ROUNDING,
    compose,
    eigen,
    geometric_mean,
    small_kernel,
    whiten,
)
from mixreg_gmm.state import MOST_PASSES, OK, SINGULAR, STEPS, TAU, Memory, Step


@kernel()
def fit_diagonals(
    scatter: Floats, sizes: Floats, covariances: Floats, memory: Memory, step: Step
) -> int:
    """The spherical and diagonal models, whose axes are the columns."""
    g, d, _ = scatter.shape
    rule, tiny, _ = step
    spreads, variances = np.empty((g, d)), np.empty((g, d))
    for k in range(g):
        trace = 0.0
        for j in range(d):
            trace += scatter[k, j, 0]
        for j in range(d):
            spreads[k, j] = trace / d if rule in (EQUAL_SPHERES, FREE_SPHERES) else scatter[k, j, 0]

    if rule in (ALL_EQUAL, EQUAL_SPHERES):
        both_equal(spreads, sizes, variances)
    elif rule == EQUAL_VOLUME:
        equal_volume(spreads, sizes, variances)
    elif rule == EQUAL_SHAPE:
        if equal_shape(spreads, sizes, variances, memory, tiny) != OK:
            return SINGULAR
    else:
        both_vary(spreads, sizes, variances)
        if check(spreads, 0.0, 0.0, tiny) != OK:
            return SINGULAR
    for k in range(g):
        for j in range(d):
            covariances[k, j, 0] = variances[k, j]
    return check(variances, tiny, tiny, 0.0)


@kernel()
def fit_own_axes(
    scatter: Floats, sizes: Floats, covariances: Floats, memory: Memory, step: Step
) -> int:
    """EEV, VEV and EVV: each component keeps the principal axes of its own scatter."""
    g, d, _ = scatter.shape
    rule, tiny, _ = step
    spreads, variances = np.empty((g, d)), np.empty((g, d))
    work = np.zeros((2, d, memory.axes.shape[2]))
    for k in range(g):
        eigen(scatter[k], memory.axes[k], spreads[k], work)

    if rule == EQUAL_VOLUME:
        equal_volume(spreads, sizes, variances)
        status = check(variances, TAU, TAU, 0.0) or check(spreads[1:], TAU, 0.0, 0.0)
    elif rule == EQUAL_SHAPE:
        if not memory.counters[STEPS]:  # Start from the shape of EEV.
            both_equal(spreads, sizes, variances)
            mean = geometric_mean(variances[0])
            for j in range(d):
                memory.shapes[0, j] = variances[0, j] / mean
            for k in range(g):
                memory.volumes[k] = mean
        memory.counters[STEPS] += 1
        status = equal_shape(spreads, sizes, variances, memory, tiny)
        status = status or check(variances, tiny, tiny, 0.0)
    else:
        both_equal(spreads, sizes, variances)
        status = check(variances, tiny, tiny, tiny)
    for k in range(g):
        compose(memory.axes[k], variances[k], covariances[k])
    return status


@kernel()
def fit_matrices(
    scatter: Floats, sizes: Floats, covariances: Floats, memory: Memory, step: Step
) -> int:
    """EEE, VEE and VVV, whose covariances are weighted sums of the scatter matrices."""
    g, d, _ = scatter.shape
    rule, tiny, _ = step
    whitener = np.empty((d, d))
    if rule == EQUAL_SHAPE:
        return _proportional(scatter, sizes, covariances, memory, whitener)
    for k in range(g):
        first, end = (0, g) if rule == ALL_EQUAL else (k, k + 1)
        if k > first:
            _combine(covariances, 0, 1, 1.0, covariances[k])
            continue
        size = 0.0
        for each in range(first, end):
            size += sizes[each]
        _combine(scatter, first, end, 1.0 / size, covariances[k])
        if math.isnan(whiten(covariances[k], whitener, 0.0)):
            return SINGULAR
        # The diagonal of the Cholesky factor is the reciprocal of the whitener's.
        least, most = math.inf, 0.0
        for a in range(d):
            least, most = min(least, 1.0 / whitener[a, a]), max(most, 1.0 / whitener[a, a])
        if least / (1.0 + most) <= math.sqrt(tiny):
            return SINGULAR
    return OK


@small_kernel
def _combine(matrices: Floats, first: int, end: int, factor: float, out: Floats) -> None:
    """out = factor × Σ matrices[first:end]"""
    for a in range(len(out)):
        for b in range(len(out)):
            entry = 0.0
            for k in range(first, end):
                entry += matrices[k, a, b]
            out[a, b] = factor * entry


@small_kernel
def _proportional(
    scatter: Floats, sizes: Floats, covariances: Floats, memory: Memory, whitener: Floats
) -> int:
    """Γₖ = λₖ C. From λₖ = 1, alternate C ∝ Σₖ Wₖ / λₖ and λₖ = tr(Wₖ C⁻¹) / (nₖ d)."""
    g, d, _ = scatter.shape
    volumes, common = memory.volumes, memory.axes[0]
    for k in range(g):
        volumes[k] = 1.0
        if math.isnan(whiten(scatter[k], whitener, ROUNDING)):
            return SINGULAR
    previous = math.inf
    for _ in range(MOST_PASSES):
        for a in range(d):
            for b in range(d):
                common[a, b] = 0.0
                for k in range(g):
                    common[a, b] += scatter[k, a, b] / volumes[k]
        root = math.exp(whiten(common, whitener, 0.0) / d)  # C = common / root
        for k in range(g):
            volumes[k] = 0.0
        for a in range(d):
            for b in range(a + 1):
                precision = 0.0
                for c in range(a, d):
                    precision += whitener[c, a] * whitener[c, b]
                for k in range(g):
                    volumes[k] += (1 + (a != b)) * precision * scatter[k, a, b]
        objective = 0.0
        for k in range(g):
            volumes[k] *= root / (sizes[k] * d)
            objective += d * sizes[k] * (1.0 + math.log(volumes[k]))
        if not abs(objective - previous) > TAU * (1.0 + abs(objective)):
            break
        previous = objective

    for k in range(g):
        if not volumes[k] > TAU:
            return SINGULAR
        _combine(memory.axes, 0, 1, volumes[k] / root, covariances[k])
    # Every eigenvalue of C is above τ exactly when C − τ I has a Cholesky factor.
    for a in range(d):
        common[a, a] -= TAU * root
    return SINGULAR if math.isnan(whiten(common, whitener, 0.0)) else OK
