"""The search for one orientation D that all components share, as in EVE and VVE.

It minimises Σₖ tr(Wₖ D Λₖ⁻¹ Dᵀ), where Λₖ holds component k's variances along the axes.
"""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import SHORT, fma, full_short, load_short, store
from mixreg_gmm.covariance.models import ALL_FREE, EQUAL_VOLUME
from mixreg_gmm.covariance.polar import IDENTITY, SPARE, polar
from mixreg_gmm.covariance.volumes import both_vary, equal_volume
from mixreg_gmm.kernels.matrices import (
    ROUNDING,
    compose,
    eigen,
    geometric_mean,
    multiply,
    rotate,
    small_kernel,
    transpose,
    whiten,
)
from mixreg_gmm.state import OBJECTIVE, OK, ROTATING, SINGULAR, STEPS, TAU, UNFINISHED, Memory, Step

_WORK_PER_CALL = 2e8  # Multiplications, after which the caller gets a chance to stop.
# After those of `polar`, the workspace holds D, the target of an update, and each update's basis.
_AXES, _TARGET, _BASES = SPARE, SPARE + 1, SPARE + 2


@kernel()
def fit_shared_axes(
    scatter: Floats, sizes: Floats, covariances: Floats, memory: Memory, step: Step
) -> int:
    """The M-step of a model with shared axes."""
    g, d, _ = scatter.shape
    rule, tiny, patience = step
    axes, shapes, counters = memory.axes[g], memory.shapes, memory.counters
    spectra, spreads = np.empty((g, d)), np.empty((g, d))
    work, inverses = np.zeros((max(g, _BASES + 2), d, axes.shape[1])), np.zeros((g, axes.shape[1]))
    # The Wₖ one above the other, so that one product gives the images Wₖ D under them all.
    stacked, images = np.empty((g * d, d)), np.empty((g * d, axes.shape[1]))
    for k in range(g):
        eigen(scatter[k], memory.axes[k], spectra[k], work[_BASES:])
        # In large units, rounding alone lifts a null eigenvalue above τ.
        if not spectra[k, d - 1] >= TAU or math.isnan(whiten(scatter[k], covariances[k], ROUNDING)):
            return SINGULAR
        for a in range(d):
            for b in range(d):
                stacked[k * d + a, b] = scatter[k, a, b]
    transpose(axes, work[_AXES])
    multiply(stacked, work[_AXES], images, False)

    passes = 2 + int(_WORK_PER_CALL / ((g + 30) * d**3))
    if rule != ALL_FREE and not counters[ROTATING]:
        allowed = min(passes, patience - int(counters[STEPS])) if patience else passes
        status = _majorise(stacked, images, spectra, memory, spreads, inverses, work, allowed)
        transpose(work[_AXES], axes)
        counters[STEPS] += allowed
        counters[ROTATING] = status == UNFINISHED and 0 < patience <= counters[STEPS]
        if status != OK:
            return status
        counters[STEPS] = counters[OBJECTIVE] = 0.0
    elif not _rotate_planes(images, sizes, axes, spreads, spectra, work, rule, 3 * passes):
        return UNFINISHED

    variances = spectra
    if rule == EQUAL_VOLUME:
        equal_volume(spreads, sizes, variances)
    else:
        both_vary(spreads, sizes, variances)
    for k in range(g):
        volume = geometric_mean(variances[k])
        # R's EM takes any volume for EVE, but the E-step that follows a stand-alone step does not.
        if not volume >= (0.0 if rule == EQUAL_VOLUME and tiny else TAU):
            return SINGULAR
        for j in range(d):
            shapes[k, j] = variances[k, j] / volume
            if not shapes[k, j] >= TAU:
                return SINGULAR
        compose(axes, variances[k], covariances[k])
    return OK


@small_kernel
def _majorise(
    stacked: Floats,
    images: Floats,
    spectra: Floats,
    memory: Memory,
    spreads: Floats,
    inverses: Floats,
    work: Floats,
    passes: int,
) -> int:
    """Browne and McNicholas's (2014) two majorise-minimise updates, in turn:

    D = polar(Σₖ (ωₖ I − Wₖ) D Aₖ⁻¹), with ωₖ the largest eigenvalue of Wₖ;
    D = polar(Σₖ Wₖ D (bₖ I − Aₖ⁻¹)), with bₖ the largest entry of Aₖ⁻¹.
    """
    g, d = spectra.shape
    axes, target, shapes, counters = work[_AXES], work[_TARGET], memory.shapes, memory.counters
    room, largest = axes.shape[1], memory.volumes
    for a in range(d):
        work[IDENTITY, a, a] = 1.0
    for update in range(2):
        transpose(memory.axes[g + 1 + update], work[_BASES + update])
    for _ in range(passes):
        for k in range(g):
            least = math.inf
            for j in range(d):
                inverses[k, j] = 1.0 / shapes[k, j]
                least = min(least, shapes[k, j])
            largest[k] = 1.0 / least
        for update in range(2):
            for c in range(0, room, SHORT):
                of_axes = full_short(0.0)
                for k in range(0 if update else g):
                    of_axes = fma(load_short(inverses, k, c), spectra[k, 0], of_axes)
                for a in range(d):
                    row = load_short(axes, a, c) * of_axes
                    for k in range(g):
                        of_image = update * largest[k] - load_short(inverses, k, c)
                        row = fma(load_short(images, k * d + a, c), of_image, row)
                    store(row, target, a, c)
            polar(target, memory.axes[g + 1 + update], work[_BASES + update], axes, work)
            multiply(stacked, axes, images, False)

        objective = 0.0
        for k in range(g):
            for c in range(0, room, SHORT):
                row = full_short(0.0)
                for a in range(d):
                    row = fma(load_short(images, k * d + a, c), load_short(axes, a, c), row)
                store(row, inverses, k, c)
            for j in range(d):
                spreads[k, j] = inverses[k, j]
            mean = geometric_mean(spreads[k])
            objective += d * mean
            for j in range(d):
                shapes[k, j] = spreads[k, j] / mean
                if not TAU <= shapes[k, j] < math.inf:
                    return SINGULAR
        previous, counters[OBJECTIVE] = counters[OBJECTIVE], objective
        if previous and abs(objective - previous) <= TAU * (1.0 + objective):
            return OK
    return UNFINISHED


@small_kernel
def _rotate_planes(
    images: Floats,
    sizes: Floats,
    axes: Floats,
    spreads: Floats,
    weights: Floats,
    turned: Floats,
    rule: int,
    sweeps: int,
) -> bool:
    """Flury and Gautschi's (1986) method: give each pair of axes its best angle, in turn.

    Unlike majorisation, it is not slowed by variances of very different sizes.
    Returns whether it converged.
    """
    g, d = spreads.shape
    for k in range(g):
        multiply(axes, images[k * d : (k + 1) * d], turned[k], False)
    previous, volumes_vary = math.inf, rule == ALL_FREE
    for _ in range(sweeps):
        # The weight of axis j in component k is weights[k, 0] / turned[k, j, j] = 1 / (λₖ aₖⱼ).
        total = size = objective = 0.0
        for k in range(g):
            for j in range(d):
                spreads[k, j] = turned[k, j, j]
            mean = geometric_mean(spreads[k])
            weights[k, 0] = sizes[k] if volumes_vary else mean
            total += mean
            size += sizes[k]
            objective += sizes[k] * math.log(mean)
        objective = objective / size if volumes_vary else math.log(total)
        if not previous - objective > TAU:
            return True
        previous = objective

        for p in range(d - 1):
            for q in range(p + 1, d):
                along = across = 0.0
                for k in range(g):
                    pp, qq = turned[k, p, p], turned[k, q, q]
                    contrast = weights[k, 0] * (qq - pp) / (pp * qq)
                    along += contrast * (qq - pp)
                    across += contrast * 2.0 * turned[k, p, q]
                if not across * across > 1e-24 * along * along:
                    continue
                tan = across / (along + math.hypot(along, across))
                cos = 1.0 / math.sqrt(1.0 + tan * tan)
                sin = cos * tan
                rotate(axes, p, q, cos, sin)
                for k in range(g):
                    rotate(turned[k], p, q, cos, sin)
                    for c in range(d):
                        x, y = turned[k, c, p], turned[k, c, q]
                        turned[k, c, p], turned[k, c, q] = cos * x - sin * y, sin * x + cos * y
    return False
